"""A file as text, which can be read from its start any number of times."""

import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from ingestion.channels.files.reading import FileRefused
from ingestion.pipeline.prepare import MAX_RECORD_BYTES


class Text:
    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file = file
        self._encoding = encoding

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        """Every line ends in a plain newline. Bytes that cannot be decoded spoil only the value that holds them."""
        self._file.seek(0)
        is_utf8 = self._encoding in ("utf-8", "utf-8-sig")
        encoding, errors = ("utf-8-sig", "surrogateescape") if is_utf8 else (self._encoding, "replace")
        stream = io.TextIOWrapper(self._file, encoding, errors)
        try:
            yield stream
        except UnicodeError as error:
            raise FileRefused("unknown_encoding", f"The file is not {self._encoding}: {error}.") from None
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
