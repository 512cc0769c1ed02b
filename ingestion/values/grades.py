"""Fuel grades and their usual spellings."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.sulphur import described_grade, settled_grade

# Spellings that mean a grade by custom alone. Those that state the sulphur content are read by `sulphur`.
USUAL_SPELLINGS = {
    "VLSFO": "VLSFO",
    "ULSFO": "ULSFO",
    "HSFO": "IFO 180, IFO 380",
    "MGO": "MGO",
    "LSMGO": "LSMGO",
    "MDO": "MDO",
    "LNG": "liquefied natural gas",
    "METHANOL": "MeOH",
    "AMMONIA": "NH3",
    "B24": "B24 VLSFO, VLSFO B24, B24 LFO, B24 biofuel, bio B24",
    "B30": "B30 VLSFO, VLSFO B30, B30 LFO, B30 biofuel, bio B30",
    "B100": "B100 FAME, FAME B100, B100 LFO, B100 MGO, B100 biofuel, bio B100",
}

_TOKEN = re.compile(r"[0-9]+(?:[.,][0-9]+)?|[^\W\d_]+|[^\s\W_]|[>≥]")
_NOISE = {"S", "MAX", "CST", "SULPHUR", "SULFUR"}


@lru_cache(maxsize=4096)
def _grade_key(spelling: str) -> str:
    """The same for `vlsfo 0,50% S` and `VLSFO-0.5`."""
    tokens = [token.replace(",", ".") for token in _TOKEN.findall(spelling.upper())]
    words = (token.rstrip("0").rstrip(".") if "." in token else token for token in tokens)
    return "".join(word for word in words if word not in _NOISE)


class GradeList:
    def __init__(self, grades: Iterable[str], further_spellings: Mapping[str, str]) -> None:
        self.grades = tuple(grades)
        usual = {spelling: grade for grade in self.grades for spelling in USUAL_SPELLINGS.get(grade, grade).split(", ")}
        spellings = {**usual, **{grade: grade for grade in self.grades}, **further_spellings}
        self._by_key = {_grade_key(spelling): grade for spelling, grade in spellings.items()}
        self._configured = set(map(_grade_key, [*self.grades, *further_spellings]))

    def grade(self, text: str, sulphur: Decimal | None = None) -> str:
        """A stated sulphur content settles what only custom would, as that IFO 380 is HSFO."""
        is_open = _grade_key(text) not in self._configured
        grade = settled_grade(text, sulphur) if sulphur is not None and is_open else None
        grade = grade or self._by_key.get(_grade_key(text)) or described_grade(text)
        if grade in self.grades:
            return grade
        raise BadValue("unknown_product", f"{quote(text)} is not a known grade: {', '.join(self.grades)}.")
