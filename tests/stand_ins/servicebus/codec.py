"""The AMQP 1.0 type system (part 1 of the specification)."""

import struct
from typing import Any, NamedTuple
from uuid import UUID


class Described(NamedTuple):
    descriptor: int
    value: Any


class Encoded(bytes):
    """A value already in wire form, for the AMQP types that Python has no type for."""


def ubyte(number: int) -> Encoded:
    return Encoded(struct.pack(">BB", 0x50, number))


def ushort(number: int) -> Encoded:
    return Encoded(struct.pack(">BH", 0x60, number))


def uint(number: int) -> Encoded:
    return Encoded(struct.pack(">BI", 0x70, number))


def ulong(number: int) -> Encoded:
    return Encoded(struct.pack(">BQ", 0x80, number))


def int32(number: int) -> Encoded:
    return Encoded(struct.pack(">Bi", 0x71, number))


def timestamp(epoch_seconds: float) -> Encoded:
    return Encoded(struct.pack(">Bq", 0x83, int(epoch_seconds * 1000)))


def symbol(name: str) -> Encoded:
    return Encoded(_variable(0xB3, name.encode("ascii")))


def array(items: list[Encoded]) -> Encoded:
    """The items share one type, whose format code is written once."""
    return Encoded(_compound(0xF0, len(items), items[0][:1] + b"".join(item[1:] for item in items)))


def _variable(code: int, content: bytes) -> bytes:
    return struct.pack(">BI", code, len(content)) + content


def _compound(code: int, count: int, content: bytes) -> bytes:
    return struct.pack(">BII", code, len(content) + 4, count) + content


_ENCODERS = {
    Encoded: lambda value: value,
    type(None): lambda _: b"\x40",
    bool: lambda value: b"\x41" if value else b"\x42",
    int: lambda value: struct.pack(">Bq", 0x81, value),
    float: lambda value: struct.pack(">Bd", 0x82, value),
    UUID: lambda value: b"\x98" + value.bytes,
    bytes: lambda value: _variable(0xB0, value),
    str: lambda value: _variable(0xB1, value.encode()),
    list: lambda value: _compound(0xD0, len(value), b"".join(map(encode, value))),
    dict: lambda value: _compound(
        0xD1, 2 * len(value), b"".join(encode(key) + encode(item) for key, item in value.items())
    ),
    Described: lambda value: bytes([0x00, 0x53, value.descriptor]) + encode(value.value),
}


def encode(value: Any) -> bytes:
    return _ENCODERS[type(value)](value)


_CONSTANTS = {0x40: None, 0x41: True, 0x42: False, 0x43: 0, 0x44: 0}
_NUMBERS = {
    code: struct.Struct(f">{layout}")
    for layout, codes in {
        "?": [0x56],
        "B": [0x50, 0x52, 0x53],
        "b": [0x51, 0x54, 0x55],
        "H": [0x60],
        "h": [0x61],
        "I": [0x70],
        "i": [0x71],
        "Q": [0x80],
        "q": [0x81],
        "f": [0x72],
        "d": [0x82],
    }.items()
    for code in codes
}
# Characters, decimals and timestamps are only ever passed on, so they stay in wire form.
_OPAQUE_WIDTHS = {0x73: 4, 0x74: 4, 0x83: 8, 0x84: 8, 0x94: 16}
_DESCRIBED, _EMPTY_LIST, _UUID = 0x00, 0x45, 0x98
_BINARY, _TEXT, _MAP, _ARRAY = {0xA0, 0xB0}, {0xA1, 0xB1, 0xA3, 0xB3}, {0xC1, 0xD1}, {0xE0, 0xF0}


class Reader:
    """Decodes one value after another. Symbols come out as `str`, arrays as `list`."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.position = 0

    @property
    def finished(self) -> bool:
        return self.position >= len(self._data)

    def read(self) -> Any:
        code = self._data[self.position]
        self.position += 1
        return self._read_as(code)

    def _take(self, size: int) -> bytes:
        self.position += size
        return self._data[self.position - size : self.position]

    def _read_as(self, code: int) -> Any:
        if code in _CONSTANTS:
            return _CONSTANTS[code]
        if number := _NUMBERS.get(code):
            return number.unpack(self._take(number.size))[0]
        if code == _DESCRIBED:
            return Described(self.read(), self.read())
        if code == _EMPTY_LIST:
            return []
        if code == _UUID:
            return UUID(bytes=self._take(16))
        if code in _OPAQUE_WIDTHS:
            return Encoded(bytes([code]) + self._take(_OPAQUE_WIDTHS[code]))
        return self._read_sized(code)

    def _read_sized(self, code: int) -> Any:
        width = 4 if code & 0x10 else 1
        size = int.from_bytes(self._take(width))
        if code in _BINARY:
            return self._take(size)
        if code in _TEXT:
            return self._take(size).decode()
        count = int.from_bytes(self._take(width))
        if code in _MAP:
            return {self.read(): self.read() for _ in range(count // 2)}
        if code in _ARRAY:
            item_code = self._take(1)[0]
            return [self._read_as(item_code) for _ in range(count)]
        return [self.read() for _ in range(count)]
