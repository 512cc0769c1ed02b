"""JSON: an array of records, an object that wraps such arrays, or records one after another. Read as a stream."""

import json
import re
from collections.abc import Generator, Iterator
from typing import IO

from bunkerflow.contract.jsontext import MAX_NESTING
from bunkerflow.contract.problems import quote
from ingestion.channels.files import header
from ingestion.channels.files.reading import FileRefused, Reading
from ingestion.channels.files.text import Text
from ingestion.config.source import Source
from ingestion.pipeline.prepare import MAX_RECORD_BYTES, parse_record
from ingestion.pipeline.records import Mark, RawRecord

_SAMPLED_RECORDS = 100
_LONGEST_VALUE = 8 * 1024 * 1024
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
# It only finds where a value ends. What is wrong inside one is left to spoil that record alone.
_find_end = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


def read(text: Text, reading: Reading) -> Iterator[RawRecord]:
    """Past a syntax error nothing can be trusted, so the whole file is checked first."""
    sample, count = [], 0
    for count, raw in enumerate(_items(text, reading.source, reading.notes), 1):
        if count <= _SAMPLED_RECORDS:
            sample.append(parse_record("", raw, "").fields)
    header.require_known_fields(sample, reading.source)
    reading.expected_records = count
    source, dialect = reading.source_name, reading.own_dialect({})
    return (
        parse_record(source, raw, reading.origin(f"item {number}"), mark=Mark(reading.stream, number), dialect=dialect)
        for number, raw in enumerate(_items(text, reading.source, []), 1)
    )


def _items(text: Text, source: Source, notes: list[str]) -> Iterator[bytes]:
    with text.opened() as stream:
        scanner = _Scanner(stream)
        while start := scanner.peek():
            if start == "[":
                yield from (scanner.value() for _ in scanner.members("[", "]"))
            elif start != "{":
                raise scanner.error("Expecting an object or an array")
            elif _is_record(scanner.short_value(), source):
                yield scanner.value()
            elif not (yield from _wrapped(scanner, source, notes, 1)):
                raise scanner.error("The object that ends here is neither a trade nor holds a list of trades")


def _wrapped(scanner: "_Scanner", source: Source, notes: list[str], depth: int) -> Generator[bytes, None, bool]:
    """The records in an object's lists, such as OData's `value` or `d.results`. Returns whether it had any."""
    found = False
    for _ in scanner.members("{", "}"):
        if scanner.peek() != '"':
            raise scanner.error("Expecting a name in double quotes")
        name = scanner.value().decode(errors="replace").strip('"')
        scanner.expect(":")
        if scanner.peek() == "{" and depth < MAX_NESTING:
            found |= yield from _wrapped(scanner, source, notes, depth + 1)
        elif scanner.peek() == "[":
            found |= yield from _listed(scanner, name, source, notes)
        else:
            scanner.value()
    return found


def _listed(scanner: "_Scanner", name: str, source: Source, notes: list[str]) -> Generator[bytes, None, bool]:
    """A list is taken whole if one of its first items could be a trade. Otherwise it is links or the like."""
    items = (scanner.value() for _ in scanner.members("[", "]"))
    first: list[bytes] = []
    for item in items:
        if len(header.fed_fields(parse_record("", item, "").fields or {}, source)) > 1:
            yield from (*first, item)
            yield from items
            return True
        if len(first) < _SAMPLED_RECORDS:
            first.append(item)
        else:
            break
    if sum(1 for _ in items) + len(first) and len(notes) < _SAMPLED_RECORDS:
        notes.append(f"The list {quote(name)} was left out: it has no trade's fields.")
    return not first


def _is_record(raw: bytes | None, source: Source) -> bool:
    return raw is not None and not header.is_wrapper(parse_record("", raw, "").fields or {}, source)


class _Scanner:
    """Steps through JSON text while holding little more than one value of it."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._text, self._at, self._lines_dropped = "", 0, 0

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]  # it matches anywhere
            if self._at < len(self._text) or not self._hold(MAX_RECORD_BYTES):
                return self._text[self._at : self._at + 1]

    def expect(self, marks: str) -> str:
        mark = self.peek()
        if not mark or mark not in marks:
            raise self.error(f"Expecting {' or '.join(map(repr, marks))}")
        self._at += 1
        return mark

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member of an array or an object, which the caller must then read."""
        self.expect(opening)
        if self.peek() == closing:
            self.expect(closing)
            return
        yield
        while self.expect("," + closing) == ",":
            yield

    def short_value(self) -> bytes | None:
        """The next value if it is sound and could be one record. It is not consumed."""
        try:
            return self._bytes(self._end(MAX_RECORD_BYTES))
        except (ValueError, RecursionError):
            return None

    def value(self) -> bytes:
        try:
            try:
                end = self._end(MAX_RECORD_BYTES)
            except json.JSONDecodeError:
                end = self._end(_LONGEST_VALUE)
        except RecursionError:
            raise self.error(f"It is nested more than {MAX_NESTING} levels deep", "nesting_too_deep") from None
        except json.JSONDecodeError as error:
            is_cut = error.pos - self._at > _LONGEST_VALUE or error.msg.startswith("Unterminated")
            if is_cut and self._stream.read(1):
                raise self.error("A record is far over the limit of 256 KiB", "record_too_large") from None
            self._at = error.pos
            raise self.error(error.msg.removesuffix(" at")) from None
        raw, self._at = self._bytes(end), end
        return raw

    def error(self, reason: str, code: str = "invalid_json") -> FileRefused:
        line = self._lines_dropped + self._text.count("\n", 0, self._at) + 1
        return FileRefused(code, f"The JSON cannot be read at line {line:,}: {reason}.")

    def _end(self, within: int) -> int:
        self.peek()
        self._hold(within)
        return _find_end(self._text, self._at)[1]

    def _bytes(self, end: int) -> bytes:
        return self._text[self._at : end].encode("utf-8", "surrogateescape")

    def _hold(self, length: int) -> bool:
        """Has at least this many characters at hand, if the file has them. Returns whether it read any."""
        if len(self._text) - self._at >= length or not (more := self._stream.read(length + MAX_RECORD_BYTES)):
            return False
        self._lines_dropped += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + more, 0
        return True
