"""Each preset is the quantity in the table of the installed PAPI, with codes straight from libpfm4."""

import csv
import ctypes
import functools
import operator
import os

import pytest
from made_up import count

TABLE = "/usr/share/papi/7.0/papi_events.csv"
INTEL = """core atom slm nhm nhm_ex wsm wsm_dp knl knm snb snb_ep ivb ivb_ep hsw hsw_ep bdw bdw_ep
           skl skx clx icx"""
X86 = {name: name for name in INTEL.split()} | {
    "fam10h": "amd64_fam10h_barcelona",
    "shanghai": "amd64_fam10h_shanghai",
    "istanbul": "amd64_fam10h_istanbul",
    "fam11h": "amd64_fam11h_turion",
    "fam12h": "amd64_fam12h_llano",
    "fam14h": "amd64_fam14h_bobcat",
    "fam15h": "amd64_fam15h_interlagos",
    "fam16h": "amd64_fam16h",
    "zen1": "amd64_fam17h_zen1",
    "zen2": "amd64_fam17h_zen2",
    "zen3": "amd64_fam19h_zen3",
}
# libpfm4 has these only on a CPU that reports them.
ARCHITECTURAL = {"LLC_REFERENCES": 0x4F2E, "LLC_MISSES": 0x412E}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@functools.cache
def papi_table():
    """For each CPU and preset: how it is derived, and from what."""
    if not os.path.exists(TABLE):
        pytest.skip("PAPI 7.0 is not installed")
    table, cpus, follows_cpu = {}, [], False
    with open(TABLE) as file:
        rows = csv.reader(line for line in map(str.strip, file) if line and not line.startswith("#"))
        for kind, name, *rest in ([cell.strip() for cell in row if cell.strip()] for row in rows):
            if kind == "CPU":
                cpus = [*cpus, name] if follows_cpu else [name]
            follows_cpu = kind == "CPU"
            for cpu in cpus if kind == "PRESET" else []:
                end = [cell in ("NOTE", "LDESC", "SDESC") for cell in rest + ["NOTE"]].index(True)
                table.setdefault(cpu, {})[name] = rest[:end]
    return table


class Request(ctypes.Structure):
    _fields_ = [
        ("codes", ctypes.c_void_p),
        ("name", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("count", ctypes.c_int),
        ("index", ctypes.c_int),
    ]


@functools.cache
def libpfm():
    os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
    library = ctypes.CDLL("libpfm.so.4")
    assert library.pfm_initialize() == 0
    return library


def count_of_native(table, name):
    """None if libpfm4 lacks the event, and so PAPI the preset."""
    if name == "perf::PERF_COUNT_HW_CACHE_L1D:ACCESS":
        return count(0x40)  # amd_hw_cache_event_ids_f17h in the kernel
    codes = (ctypes.c_uint64 * 8)()
    request = Request(ctypes.addressof(codes), None, ctypes.sizeof(Request), 8)
    if libpfm().pfm_get_os_event_encoding(f"{table}::{name}".encode(), 9, 0, ctypes.byref(request)) == 0:
        return count(codes[0] & ~0x530000, codes[1])
    return count(ARCHITECTURAL[name]) if name in ARCHITECTURAL else None


def papi_value(table, derivation, *rest):
    program, names = (rest[0], rest[1:]) if derivation == "DERIVED_POSTFIX" else (None, rest)
    counts = [count_of_native(table, name) for name in names]
    if None in counts:
        return None
    if program is None:
        return counts[0] + {"DERIVED_SUB": -1, "DERIVED_ADD": 1, "NOT_DERIVED": 0}[derivation] * sum(
            counts[1:]
        )
    stack = []
    for word in filter(None, program.split("|")):
        if word in OPERATORS:
            stack[-2:] = [OPERATORS[word](*stack[-2:])]
        else:
            stack.append(counts[int(word[1:])] if word[0] == "N" else int(word))
    return stack[-1]


@pytest.mark.parametrize("cpu", X86)
def test_presets_are_papis(evaluate, x86_tables, cpu):
    values = {name: papi_value(X86[cpu], *row) for name, row in papi_table()[X86[cpu]].items()}
    expected = {name: value for name, value in values.items() if value is not None}
    assert len(expected) > 10
    assert evaluate(list(expected), cpu) == expected


@pytest.mark.parametrize("cpu", ["arm_ac53", "arm_ac57"])
def test_arm_has_each_of_papis_presets(evaluate, cpu):
    values = evaluate(list(papi_table()[cpu]), cpu)
    assert not {name: value for name, value in values.items() if isinstance(value, str)}


def test_every_name_of_papis_is_known(ask):
    papi_table()  # skips without PAPI
    with open("/usr/include/papiStdEventDefs.h") as file:
        names = {line.split()[1] for line in file if line.startswith("#define PAPI_") and "_idx" in line}
    assert {entry["name"] for entry in ask("list", "--all", "--cpu", "skl", "PAPI_*")} == names - {"PAPI_END"}


@pytest.mark.parametrize("cpu", ["icl", "spr", "gnr"])
def test_newer_cpus_count_operations_as_ice_lake_does(evaluate, cpu):
    values = evaluate(["PAPI_DP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS:u"], cpu)
    for name in "PAPI_DP_OPS", "PAPI_SP_OPS":
        assert values[name] == evaluate([name], "icx")[name]
    assert values["PAPI_DP_OPS:u"] == values["PAPI_DP_OPS"] + 13 * (1 + 2 + 4 + 8)
