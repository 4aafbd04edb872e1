"""Reads what list_accesses prints."""

from collections import namedtuple

FIELDS = "sample candidates module function instruction kind width storage address cause"
TYPED_FIELDS = "type member other_member offset outer outer_offset"
Access = namedtuple("Access", f"{FIELDS} {TYPED_FIELDS}", defaults=[None] * 6)


def parse(text):
    return [Access(*line.split("\t")) for line in text.splitlines()]


def members(access):
    """`type/member` for each member that it may be; a scalar has only its name."""
    names = {access.member, access.other_member} if access.type else set()
    is_scalar = access.type and " " in access.type and access.member in access.type
    return names if is_scalar else {f"{access.type}/{name}" for name in names}
