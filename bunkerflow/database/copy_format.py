"""Writes an Arrow table in PostgreSQL's binary COPY format, which the server reads without parsing any text."""

import struct
import sys
from array import array
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

_HEADER, _TRAILER, _NULL = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff", b"\xff\xff\xff\xff"
_INTEGERS = {"smallint": pa.int16(), "integer": pa.int32(), "bigint": pa.int64()}
_TYPECODES = {pa.int16(): "h", pa.int32(): "i", pa.int64(): "q"}
_DAYS_BEFORE_2000 = (date(2000, 1, 1) - date(1970, 1, 1)).days
_MICROSECONDS_A_DAY = 86_400 * 10**6
# A numeric is digits in base 10,000. Four before the point and one after it hold any amount of ours.
_BASE, _DIGITS, _NEGATIVE, _WORD = 10_000, 5, 0x4000, 2**16
_NOTHING = pa.scalar(b"", pa.binary())

Part: TypeAlias = bytes | pa.Array


def encode(table: pa.Table, database_types: Sequence[str]) -> bytes:
    """Encodes a table in PostgreSQL's binary COPY format.

    `database_types` are those of the table's columns in PostgreSQL, without their parameters.
    """
    parts: list[Part] = [struct.pack(">h", table.num_columns)]
    for column, database_type in zip(table.columns, database_types, strict=True):
        values = column.combine_chunks()
        if values.null_count == len(values):
            parts.append(_NULL)
        elif values.null_count:
            cells = _join(_cell(values.drop_null(), database_type))
            parts.append(pc.replace_with_mask(pa.repeat(_NULL, len(values)), values.is_valid(), cells))
        elif is_constant(values):
            parts.append(_join(_cell(values[:1], database_type))[0].as_py())
        else:
            parts += _cell(values, database_type)
    rows = _join([*parts, pa.repeat(_NOTHING, len(table))])
    return b"".join([_HEADER, rows.buffers()[2][: rows.total_values_length], _TRAILER])


def is_constant(values: pa.Array) -> bool:
    return bool(values[0] == values[-1] and values.equals(pa.repeat(values[0], len(values))))


def _cell(values: pa.Array, database_type: str) -> list[Part]:
    """Gives each value's length and its bytes."""
    match database_type:
        case "smallint" | "integer" | "bigint":
            return _fixed(_big_endian(values, _INTEGERS[database_type]))
        case "date":
            return _fixed(_big_endian(pc.subtract(values.view(pa.int32()), _DAYS_BEFORE_2000), pa.int32()))
        case "timestamp with time zone":
            since_2000 = pc.subtract(values.view(pa.int64()), _DAYS_BEFORE_2000 * _MICROSECONDS_A_DAY)
            return _fixed(_big_endian(since_2000, pa.int64()))
        case "uuid":
            return _fixed(_of_width(16, bytes.fromhex("".join(values.to_pylist()).replace("-", ""))))
        case "numeric":
            return _numeric(values)
        case "text" | "bytea":
            return [_big_endian(pc.binary_length(values), pa.int32()), values]
    raise NotImplementedError(f"no binary form for {database_type}")


def _numeric(amounts: pa.Array) -> list[Part]:
    places = amounts.type.scale
    units = pc.multiply_checked(amounts.cast(pa.decimal64(18, places)).view(pa.int64()), _BASE // 10**places)
    # After the number of digits come eight words, written as two integers: the first digit's power, the sign, the
    # places and the first digit; then the other four digits.
    size, rest = pc.abs(units), _BASE ** (_DIGITS - 1)
    first = pc.divide(size, rest)
    heading = (_DIGITS - 2) * _WORD**3 + places * _WORD
    high = pc.add(first, pc.if_else(pc.less(units, 0), heading + _NEGATIVE * _WORD**2, heading))
    low = higher = pc.subtract(size, pc.multiply(first, rest))
    for place in range(_DIGITS - 2):  # each step moves the digits above this place up to the next word
        higher = pc.divide(higher, _BASE)
        low = pc.add(low, pc.multiply(higher, (_WORD - _BASE) * _WORD**place))
    return [struct.pack(">ih", 2 * (4 + _DIGITS), _DIGITS), _big_endian(high, pa.int64()), _big_endian(low, pa.int64())]


def _fixed(values: pa.Array) -> list[Part]:
    return [struct.pack(">i", values.type.byte_width), values]


def _big_endian(integers: pa.Array, kind: pa.DataType) -> pa.Array:
    integers, swapped = integers.cast(kind), array(_TYPECODES[kind])
    swapped.frombytes(integers.buffers()[1].slice(integers.offset * kind.byte_width, len(integers) * kind.byte_width))
    if sys.byteorder == "little":
        swapped.byteswap()
    return _of_width(kind.byte_width, swapped.tobytes())


def _of_width(width: int, content: bytes) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(width), len(content) // width, [None, pa.py_buffer(content)])


def _join(parts: Sequence[Part]) -> pa.Array:
    """Each part costs a pass over the rows, so constants that follow each other go as one."""
    merged: list[pa.Scalar | pa.Array] = []
    for are_constants, run in groupby(parts, lambda part: isinstance(part, bytes)):
        if are_constants:
            merged.append(pa.scalar(b"".join(run), pa.binary()))
        else:
            merged += [pc.cast(each, pa.binary()) for each in run]
    return pc.binary_join_element_wise(*merged, _NOTHING)
