"""IMO ship numbers."""

import re
from functools import lru_cache

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue

_WRITTEN = re.compile(r"(?:IMO\s*(?:No\.?|Number)?\s*[-:#]?\s*)?([0-9]{7})(?:\.0+)?", re.IGNORECASE)
# Both pass the check digit, and are what people type when they have no number.
_PLACEHOLDERS = {"0000000", "1234567"}


def check_digit(first_six: str) -> int:
    return sum(int(digit) * weight for digit, weight in zip(first_six, range(7, 1, -1), strict=True)) % 10


@lru_cache(maxsize=32_768)
def imo_number(text: str) -> str:
    written = _WRITTEN.fullmatch(text)
    if not written:
        raise BadValue("invalid_imo", f"{quote(text)} is not an IMO number, which has 7 digits.")
    number = written[1]
    if number in _PLACEHOLDERS:
        raise BadValue("invalid_imo", f"{number} is a placeholder, not a ship's IMO number.")
    if check_digit(number[:6]) != int(number[6]):
        raise BadValue("invalid_imo", f"{number} fails the IMO check digit: one of its digits is wrong.")
    return number
