"""A batch's worth of small values, stored as one compressed column."""

from typing import Any

import msgspec
import zstandard


def pack(items: list[Any]) -> bytes:
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(items))


def unpack(blob: bytes | memoryview) -> list[Any]:
    return msgspec.msgpack.decode(zstandard.decompress(blob), type=list)
