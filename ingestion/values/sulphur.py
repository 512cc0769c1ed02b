"""The grade of an oil fuel whose description settles it, such as `RMG380-2010-3.5` or `Marine Fuel 0.5%`.

Each word allows some grades. The description names the one grade that all of its words allow.
"""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from bunkerflow.contract.problems import quote
from ingestion.values.amounts import numbers
from ingestion.values.codes import BadValue
from ingestion.values.text import read_text

_RESIDUAL = frozenset({"VLSFO", "ULSFO", "HSFO"})
_GAS_OIL = frozenset({"MGO", "LSMGO"})
_ANY = _RESIDUAL | _GAS_OIL | {"MDO"}
_UP_TO = {
    Decimal("0.1"): frozenset({"ULSFO", "LSMGO", "MDO"}),
    Decimal("0.5"): frozenset({"VLSFO", "MGO", "MDO"}),
    Decimal("4.5"): frozenset({"HSFO", "MGO", "MDO"}),
}
"""By sulphur content, in percent."""
_ULTRA_LOW, _VERY_LOW, _HIGH = _UP_TO.values()

_SULPHUR = "SUL(?:PH|F)UR"
_WORDS = {
    rf"ULS|ULTRA ?LOW ?{_SULPHUR}": _ULTRA_LOW,
    rf"VLS|VERY ?LOW ?{_SULPHUR}": _VERY_LOW,
    rf"LS|LOW ?{_SULPHUR}": _ULTRA_LOW | {"VLSFO"},
    rf"HS|HIGH ?{_SULPHUR}": _HIGH,
    r"MGO|DM[AZ]|GAS ?OIL": _GAS_OIL,
    r"MDO|DMB|MARINE DIESEL(?: OIL)?": frozenset({"MDO"}),
    r"RM[ABDEFGHK]|[HILM]?FO|(?:HEAVY |RESIDUAL )?FUEL ?OIL|MARINE FUEL(?: OIL)?": _RESIDUAL,
    r"(?:[13468]0|1[28]0|[23]80|[567]00|850)(?![\d%]|[.,]\d)": _RESIDUAL,  # a viscosity
    rf"ISO|8217|20[012]\d(?!\d)|MARINE|MAX(?:IMUM)?|CST|{_SULPHUR}|S|[-\s_/():<=≤]|[.,](?!\d)": _ANY,
}
_CONTENT = r"(?P<ppm>\d{1,5}) ?PPM|(?P<percent>\d?[.,]\d+|\d(?= ?%))(?: ?(?:%|PCT)(?: ?M/M)?)?"
_TOKEN = re.compile("|".join([_CONTENT, *(f"(?P<word{n}>{word})" for n, word in enumerate(_WORDS))]), re.ASCII)
_STATED = re.compile(
    r"(?:<=?|≤|max\.?|s)? ?([-\d.,e+]+) ?(?:(ppm|mg/kg)|%? ?(?:m/m|wt|mass|pct|s|max\.?)?)", re.IGNORECASE
)
_MOST_PERCENT = 10
_ALLOWED = {f"word{n}": grades for n, grades in enumerate(_WORDS.values())}


def described_grade(text: str) -> str | None:
    """None if a word is unknown, or the words disagree or leave the sulphur content open, as `RMG 380` does."""
    if (allowed := _allowed(text)) == _GAS_OIL:
        return "MGO"
    return min(allowed) if len(allowed) == 1 else None


def settled_grade(text: str, percent: Decimal) -> str | None:
    """Gives the grade of a residual fuel whose description leaves the sulphur content open. None for any other."""
    by_content = next((grades for most, grades in _UP_TO.items() if percent <= most), _HIGH)
    allowed = _allowed(text)
    return min(allowed & by_content, default=None) if len(allowed) > 1 and allowed <= _RESIDUAL else None


def read_percent(value: Any) -> Decimal:
    """Reads a sulphur content such as `0.47`, `<0,10 % m/m` or `10 ppm`."""
    parts = _STATED.fullmatch(text := read_text(value, "invalid_number"))
    percent = numbers.read_number(type(value)(parts[1]) if parts else value, None)
    if parts and parts[2]:
        percent = max(numbers.readings(parts[1], None).values()).scaleb(-4)
    if not 0 <= percent <= _MOST_PERCENT:
        raise BadValue("out_of_range", f"{quote(text)} is not a sulphur content, of 0 to {_MOST_PERCENT} percent.")
    return round(abs(percent), 4)


@lru_cache(maxsize=4096)
def _allowed(text: str) -> frozenset[str]:
    text, place, allowed = " ".join(text.upper().split()), 0, _ANY
    while place < len(text):
        if not (token := _TOKEN.match(text, place)):
            return frozenset()
        allowed, place = allowed & _allowed_by(token), token.end()
    return allowed


def _allowed_by(token: re.Match[str]) -> frozenset[str]:
    if token.lastgroup in _ALLOWED:
        return _ALLOWED[token.lastgroup]
    percent = Decimal(token["ppm"]).scaleb(-4) if token["ppm"] else Decimal(token["percent"].replace(",", "."))
    return next((grades for most, grades in _UP_TO.items() if 0 < percent <= most), frozenset())
