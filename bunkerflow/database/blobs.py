"""A batch's worth of small values, stored as one compressed column."""

from typing import Any

import msgspec
import zstandard


def pack(items: list[Any]) -> bytes:
    return compress(msgspec.msgpack.encode(items))


def unpack(blob: bytes | memoryview) -> list[Any]:
    return items_in(decompress(blob))


def items_in(content: bytes) -> list[Any]:
    return msgspec.msgpack.decode(content, type=list)


def compress(content: bytes | memoryview) -> bytes:
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)


def decompress(blob: bytes | memoryview) -> bytes:
    return zstandard.decompress(blob)
