"""One Arrow batch of the library as a DataFrame, without pyarrow. Numbers are not copied."""

from __future__ import annotations

import ctypes
import errno
from typing import Any

import numpy
import pandas
from numpy.typing import NDArray

from ._arrow import Owner, check
from ._library import decode, warn
from ._structs import ArrowArray, ArrowArrayStream, ArrowSchema

VALIDITY, DATA, CHARACTERS = range(3)
DTYPES = {b"b": "boolean", b"i": "Int32", b"l": "Int64", b"L": "UInt64", b"g": "Float64", b"+L": "object"}


def view(owner: Owner, address: int, dtype: str, count: int) -> NDArray[Any]:
    memory: Any = (ctypes.c_char * (count * numpy.dtype(dtype).itemsize)).from_address(address)
    memory.owner = owner
    return numpy.frombuffer(memory, dtype, count)


def bits(owner: Owner, buffer: int) -> NDArray[numpy.bool_]:
    array = owner.struct
    packed = view(owner, array.buffers[buffer], "uint8", (array.length + 7) // 8)
    return numpy.unpackbits(packed, count=array.length, bitorder="little").view(numpy.bool_)


def categorical(owner: Owner, nulls: NDArray[numpy.bool_]) -> Any:
    array = owner.struct
    dictionary = array.dictionary.contents
    offsets = view(owner, dictionary.buffers[DATA], "int32", dictionary.length + 1).tolist()
    characters = ctypes.string_at(dictionary.buffers[CHARACTERS], offsets[-1])
    words = [characters[begin:end].decode() for begin, end in zip(offsets, offsets[1:])]
    codes = view(owner, array.buffers[DATA], "int32", array.length)
    if array.null_count:
        codes[nulls] = -1
    column = pandas.Categorical.from_codes(codes, words)
    # pandas sorts by the order of the categories, which here is that of their arrival.
    return column if words == sorted(words) else column.reorder_categories(sorted(words))


def lists(owner: Owner, nulls: NDArray[numpy.bool_]) -> NDArray[numpy.object_]:
    array = owner.struct
    child = array.children[0].contents
    items = view(owner, child.buffers[DATA], "uint64", child.length)
    offsets = view(owner, array.buffers[DATA], "int64", array.length + 1).tolist()
    column = numpy.empty(array.length, object)
    for row in numpy.flatnonzero(~nulls).tolist():
        column[row] = items[offsets[row]:offsets[row + 1]]
    return column


def take_column(schema: ArrowSchema, child: ArrowArray) -> Any:
    """Moves `child` out of its batch, so that each column's memory lasts as long as that column."""
    owner = Owner(ArrowArray.from_buffer_copy(child))
    child.release = type(child.release)()
    array = owner.struct
    nulls = ~bits(owner, VALIDITY) if array.null_count else numpy.zeros(array.length, bool)
    dtype = DTYPES[schema.format]
    if schema.dictionary:
        return categorical(owner, nulls)
    if dtype == "object":
        return lists(owner, nulls)
    if dtype == "boolean":
        return pandas.arrays.BooleanArray(bits(owner, DATA), nulls)
    masked = pandas.arrays.FloatingArray if dtype == "Float64" else pandas.arrays.IntegerArray
    return masked(view(owner, array.buffers[DATA], dtype.lower(), array.length), nulls)


def empty_column(schema: ArrowSchema) -> Any:
    return pandas.Series([], dtype="category" if schema.dictionary else DTYPES[schema.format])


def to_frame(stream: ArrowArrayStream) -> pandas.DataFrame:
    """`stream` has all its rows in one batch."""
    schema, batch, end = Owner(ArrowSchema()), Owner(ArrowArray()), Owner(ArrowArray())
    check(stream, stream.get_schema(stream, schema.struct))
    check(stream, stream.get_next(stream, batch.struct))
    code = stream.get_next(stream, end.struct)
    if code == errno.EBADMSG:
        warn([f"only the rows before the damage are here: {decode(stream.get_last_error(stream))}"])
    else:
        check(stream, code)

    columns = {}
    for index in range(schema.struct.n_children):
        field = schema.struct.children[index].contents
        columns[field.name.decode()] = (
            take_column(field, batch.struct.children[index].contents)
            if batch.struct.release
            else empty_column(field)
        )
    return pandas.DataFrame(columns, copy=False)
