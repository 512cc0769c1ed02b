"""A batch's worth of small values, stored as one compressed column: a list in MessagePack, or a table in Arrow."""

from typing import TYPE_CHECKING, Any

import msgspec
import zstandard

if TYPE_CHECKING:  # a process that never meets a table starts without Arrow
    import pyarrow as pa

WORTH_A_TABLE = 10
"""Fewer rows than this are smaller as a list, and sooner written."""
_ARROW = b"\xff\xff\xff\xff"  # how its streams begin, and no list does


def pack(items: "list[Any] | pa.Table") -> bytes:
    if not isinstance(items, list) and len(items) < WORTH_A_TABLE:
        items = _rows(items)
    content = msgspec.msgpack.encode(items) if isinstance(items, list) else _stream(items)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)


def load(blob: bytes | memoryview) -> "list[Any] | pa.Table":
    """Gives the items in the form in which they are stored."""
    content = zstandard.decompress(blob)
    if not content.startswith(_ARROW):
        return msgspec.msgpack.decode(content, type=list)
    import pyarrow as pa

    table = pa.ipc.open_stream(content).read_all()
    table.validate(full=True)
    return table


def unpack(blob: bytes | memoryview) -> list[Any]:
    """Gives the items, which for a table are its rows."""
    items = load(blob)
    return items if isinstance(items, list) else _rows(items)


def _rows(table: "pa.Table") -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _stream(table: "pa.Table") -> memoryview:
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return memoryview(sink.getvalue())
