"""JSON text as a stream."""

import json
import re
from typing import IO

from bunkerflow.contract.jsontext import MAX_NESTING, Scanner
from ingestion.channels.files.reading import FileRefused
from ingestion.pipeline.records import MAX_RECORD_BYTES

_LONGEST_VALUE = 8 * 1024 * 1024


class FileScanner(Scanner):
    """Scans a file while holding little more than one value of it, and refuses it where it breaks off."""

    _space = re.compile(r"[ \t\r\n\ufeff]*")
    # A control character in a value is left to spoil that record alone.
    _find_end = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode

    def __init__(self, stream: IO[str]) -> None:
        super().__init__("")
        self._stream, self._lines_dropped = stream, 0

    def peek(self) -> str:
        while not (mark := super().peek()) and self._hold(MAX_RECORD_BYTES):
            pass
        return mark

    def short_value(self) -> bytes | None:
        """Gives the next value if it is sound and could be one record. It is not consumed."""
        self.peek()
        try:
            return self._bytes(self._end_within(MAX_RECORD_BYTES))
        except (ValueError, RecursionError):
            return None

    def error(self, reason: str, code: str = "invalid_json") -> FileRefused:
        line = self._lines_dropped + self._text.count("\n", 0, self._at) + 1
        return FileRefused(code, f"The JSON cannot be read at line {line:,}: {reason}.")

    def _too_deep(self) -> FileRefused:
        return self.error(f"It is nested more than {MAX_NESTING} levels deep", "nesting_too_deep")

    def _end(self) -> int:
        try:
            try:
                return self._end_within(MAX_RECORD_BYTES)
            except json.JSONDecodeError:
                return self._end_within(_LONGEST_VALUE)
        except json.JSONDecodeError as error:
            is_cut = error.pos - self._at > _LONGEST_VALUE or error.msg.startswith("Unterminated")
            if is_cut and self._stream.read(1):
                raise self.error("A record is far over the limit of 256 KiB", "record_too_large") from None
            raise

    def _end_within(self, length: int) -> int:
        self._hold(length)
        return super()._end()

    def _hold(self, length: int) -> bool:
        """Has at least this many characters at hand, if the file has them. Returns whether it read any."""
        if len(self._text) - self._at >= length or not (more := self._stream.read(length + MAX_RECORD_BYTES)):
            return False
        self._lines_dropped += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + more, 0
        return True
