"""The encoding of a CSV file that has no byte order mark to say what it is."""

from functools import partial
from itertools import islice
from typing import IO

import chardet

# The two that Excel saves in the West. A few names are too little to tell more code pages apart.
_CANDIDATES = ["utf-8", "cp1252"]
_LONGEST_SAMPLED_LINE = 512
_SAMPLED_LINES = 300


def of(file: IO[bytes]) -> str:
    """Only the lines that are not ASCII can tell, and the first may come late in a long file."""
    file.seek(0)
    lines = iter(partial(file.readline, _LONGEST_SAMPLED_LINE), b"")
    sample = b"".join(islice((line for line in lines if not line.isascii()), _SAMPLED_LINES))
    return chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"] or "utf-8"
