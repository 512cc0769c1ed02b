"""A file as text, which can be read from its start any number of times."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import filterfalse, islice
from typing import IO

import chardetng_py

from ingestion.channels.files.reading import FileRefused
from ingestion.pipeline.records import MAX_RECORD_BYTES

_SAMPLED_LINES = 1000
# The detector lets these pass in a short file: Gdañsk for Gdańsk, and likewise Plzeò, Gyõr and A.Þ. It knows neither
# of Excel's Mac and DOS forms, whose letters show as signs or capitals within a word.
_NOT_WESTERN = re.compile(r"(?i:ñ(?![aeiouáéíóú])|[ae]ò|õ(?!e)|[ðýþ])|[A-Za-z][ŠŒŽŸ¾¿‚„†›”\ufffd][a-z]")  # noqa: RUF001
# And it doubts Cádiz and Tromsø, although their letters, one at a time, would be nothing likelier in another code page.
_IN_DOUBT = re.compile(r"(?!ø\b)[^\0-\x7fáäçéíóôöúüß]|[^\0-\x7f]{2}", re.IGNORECASE)


def csv_encoding(file: IO[bytes]) -> str:
    """Of a file that declares none. If any line is UTF-8, all are: an odd byte then spoils only its own value."""
    file.seek(0)
    every_line = iter(partial(file.readline, MAX_RECORD_BYTES), b"")
    lines = list(islice(filterfalse(bytes.isascii, every_line), _SAMPLED_LINES))
    if not lines or any(chardetng_py.detect(line, allow_utf8=True) == "UTF-8" for line in lines):
        return "utf-8"
    sample = b"".join(lines)
    western = sample.decode("cp1252", "replace")
    is_likely = chardetng_py.detect(sample) == "windows-1252" and not _NOT_WESTERN.search(western)
    if is_likely or not _IN_DOUBT.search(western):
        return "cp1252"
    raise FileRefused(
        "unknown_encoding",
        "The file is not UTF-8, and not clearly Western European. Declare its encoding, such as cp1250 (Central "
        "European), cp1251 (Cyrillic), cp1252 (Western), cp1254 (Turkish) or shift_jis, or save it as UTF-8.",
    )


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
        """Yields each line with its end. One too long for a record is cut just past that length, and has none."""
        with closing(self.pages()) as pages:
            for page in pages:
                yield from io.StringIO(page, newline="\n")

    def pages(self) -> Generator[str, None, None]:
        """Yields the same lines, joined, many at a time. Only a page's last line can lack its end."""
        with self.opened() as stream:
            while page := stream.read(MAX_RECORD_BYTES):
                if begun := len(page) - 1 - page.rfind("\n"):
                    rest = stream.readline(MAX_RECORD_BYTES + 2 - begun)
                    page += rest
                    while rest and rest[-1] != "\n":
                        rest = stream.readline(MAX_RECORD_BYTES)
                yield page
