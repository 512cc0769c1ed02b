"""A file as text, which can be read from its start any number of times."""

import io
import json
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from bunkerflow.contract.problems import quote
from ingestion.channels.files.reading import FileRefused
from ingestion.pipeline.prepare import MAX_RECORD_BYTES

_CHUNK_LENGTH = 1024 * 1024
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_UTF8 = re.compile("[^\x00-\x7f\udc80-\udcff]")
# What other code pages look like when read as Windows-1252: whole words of accents, or symbols inside words.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|\ufffd|[A-Za-z][ƒ„†‡‰Ÿ¡-©«¬¯±³¶¹»-¿][a-z]")


class Text:
    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        file.seek(0)
        self.encoding = encoding or json.detect_encoding(file.read(4))
        self._is_settled = bool(encoding) or self.encoding != "utf-8"

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        """Every line ends in a plain newline. Bytes that cannot be decoded spoil only the value that holds them."""
        self._file.seek(0)
        is_utf8 = self.encoding in ("utf-8", "utf-8-sig")
        encoding, errors = ("utf-8-sig", "surrogateescape") if is_utf8 else (self.encoding, "replace")
        stream = io.TextIOWrapper(self._file, encoding, errors)
        try:
            yield stream
        except UnicodeError as error:
            raise FileRefused("unknown_encoding", f"The file is not {self.encoding}: {error}.") from None
        finally:
            if not self._file.closed:
                stream.detach()

    def lines(self) -> Generator[str, None, None]:
        """A line that is too long for a record is cut just past that length."""
        with self.opened() as stream:
            read_line = partial(stream.readline, MAX_RECORD_BYTES + 2)
            for line in iter(read_line, ""):
                if line[-1] != "\n":
                    while (rest := read_line()) and rest[-1] != "\n":
                        pass
                yield line

    def allow_windows_1252(self) -> bool:
        """For CSV, which Excel saves that way. Returns whether the file turned out to be so.

        Other code pages cannot be told apart from a few names, so they must be declared.
        """
        if self._is_settled:
            return False
        if sum(len(_NOT_UTF8.findall(chunk)) - len(_UTF8.findall(chunk)) for chunk in self._foreign_chunks()) <= 0:
            return False
        self.encoding = "cp1252"
        for chunk in self._foreign_chunks():
            if odd := _NOT_WESTERN.search(chunk):
                sample = quote(chunk[max(0, odd.start() - 10) : odd.end() + 10])
                raise FileRefused(
                    "unknown_encoding",
                    f"The file is not UTF-8, and as Windows-1252 it reads {sample}. "
                    "Save it as CSV UTF-8, or declare its encoding, such as cp1251 or shift_jis.",
                )
        return True

    def _foreign_chunks(self) -> Iterator[str]:
        with self.opened() as stream:
            yield from (chunk for chunk in iter(partial(stream.read, _CHUNK_LENGTH), "") if not chunk.isascii())
