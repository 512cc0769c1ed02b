"""The encoding of a CSV file that has no byte order mark to say what it is."""

import re
from contextlib import closing
from itertools import islice
from typing import IO

import charset_normalizer

from bunkerflow.contract.problems import quote
from ingestion.channels.files.reading import FileRefused
from ingestion.channels.files.text import Text

# Offered more code pages, the library takes Città for Cyrillic: a few names are too little to tell them apart.
_CODE_PAGE = "cp1252"
_SAMPLED_LINES = 100
# Bytes at the very end may be a character that was cut in two.
_NOT_UTF8 = re.compile(r"[\udc80-\udcff][^\udc80-\udcff]")
_WORD = re.compile(r'[^\s",;|]+', re.ASCII)


def of(file: IO[bytes], notes: list[str]) -> str:
    """Only the lines that are not UTF-8 can tell, and the first may come late in a long file."""
    with closing(Text(file, "utf-8").lines()) as lines:
        telling = (line for line in lines if not line.isascii() and _NOT_UTF8.search(line))
        sample = "".join(islice(telling, _SAMPLED_LINES)).encode("utf-8", "surrogateescape")
    if not sample:
        return "utf-8"
    example = quote(next(word for word in _WORD.findall(sample.decode(_CODE_PAGE, "replace")) if not word.isascii()))
    if not charset_normalizer.from_bytes(sample, cp_isolation=[_CODE_PAGE], preemptive_behaviour=False):
        raise FileRefused(
            "unknown_encoding",
            f"The file is not UTF-8, and as Windows-1252 it has words like {example}. "
            "Declare its encoding, such as cp1251, shift_jis or cp1252, or save it as UTF-8.",
        )
    notes.append(f"The file is not UTF-8, and was read as Windows-1252. If {example} is wrong, declare its encoding.")
    return _CODE_PAGE
