"""Signs by which text is known for a trade, or for a header, when no column names help."""

import re
from collections.abc import Sequence

from ingestion.values.text import name_words
from ingestion.values.unused.contradictions import Default, contradiction, says_credit
from ingestion.values.unused.remarks import remarks

IMO = re.compile(r"(?<![\d.])\d{7}(?!\d)")
_DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d|\d[-. ]*[A-Za-z]{3,9}[-., ]+\d\d|[A-Za-z] \d\d?, \d{4}|\b(?:20\d{6}|4\d{4})\b")
_DIGIT = re.compile(r"(?<![mM])\d")
_CELLS_OF_A_TRADE = 5
_LONGEST_CELL = 1000


def could_be_trade(cells: Sequence[str]) -> bool:
    """Whether they hold a ship, a date and a few things more."""
    filled = [cell[:_LONGEST_CELL] for cell in cells if cell.strip()]
    return len(filled) >= _CELLS_OF_A_TRADE and any(map(IMO.search, filled)) and any(map(_DATE.search, filled))


def has_only_words(cells: Sequence[str]) -> bool:
    """The 3 of m3 is part of a word."""
    return not any(map(_DIGIT.search, cells))


def says_cancelled(name: str) -> bool:
    """Whether the name of a sheet or a list, such as `deletedTrades`, says that what it holds is cancelled."""
    said = [name, *remarks("", name_words(name)).values()]
    return any(Default.LIVE in contradiction("", words) and not says_credit("", words) for words in said)
