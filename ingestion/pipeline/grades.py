"""Fuel grades and their usual spellings."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from bunkerflow.contract.problems import quote
from ingestion.pipeline.codes import BadValue

# A spelling belongs here only if it settles the sulphur content. "RMG 380" and "HFO" do not.
USUAL_SPELLINGS = {
    "VLSFO": (
        "VLSFO 0.5, 0.5 VLSFO, 380 VLSFO, VLSFO 2020, VLSFO 180, VLSFO 380, VLSFO 380 0.5, VLSFO RMG 380, "
        "RMG 380 VLSFO, RMG 380 0.5, RMG 180 0.5, LSFO 0.5, very low sulphur fuel oil"
    ),
    "ULSFO": "ULSFO 0.1, 0.1 ULSFO, ULSFO 2020, ultra low sulphur fuel oil",
    "HSFO": (
        "HSFO 3.5, 3.5 HSFO, 380 HSFO, HSFO 180, HSFO 380, HSFO 500, HSFO 380 3.5, HSFO RMG 380, RMG 380 HSFO, "
        "RMG 380 3.5, IFO 180, IFO 380, IFO 180 3.5, IFO 380 3.5, high sulphur fuel oil"
    ),
    "MGO": "DMA, DMZ, MGO DMA, DMA MGO, MGO 0.5, DMA 0.5, DMA 2005, DMA 2010, DMA 2017, marine gas oil, gas oil",
    "LSMGO": (
        "LSMGO 0.1, 0.1 LSMGO, MGO 0.1, 0.1 MGO, MGO LS, DMA 0.1, DMA LS, DMA LS 0.1, DMZ LS, LSMGO DMA, "
        "LSMGO DMA 0.1, MGO DMA 0.1, low sulphur MGO, low sulphur marine gas oil"
    ),
    "MDO": "DMB, MDO DMB, marine diesel oil",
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

    def grade(self, text: str) -> str:
        if grade := self._by_key.get(_grade_key(text)):
            return grade
        raise BadValue("unknown_product", f"{quote(text)} is not a known grade: {', '.join(self.grades)}.")
