"""JSON text as a stream."""

import json
import re
from collections.abc import Iterator
from typing import IO

from bunkerflow.contract.jsontext import MAX_NESTING
from ingestion.channels.files.reading import FileRefused
from ingestion.pipeline.records import MAX_RECORD_BYTES

_LONGEST_VALUE = 8 * 1024 * 1024
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
# It only finds where a value ends. What is wrong inside one is left to spoil that record alone.
_find_end = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


class Scanner:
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
