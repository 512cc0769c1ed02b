"""The grade of an oil fuel whose description settles it, such as `RMG380-2010-3.5` or `Marine Fuel 0.5%`.

Each word allows some grades. The description names the one grade that all of its words allow.
"""

import re
from decimal import Decimal
from functools import lru_cache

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
_ALLOWED = {f"word{n}": grades for n, grades in enumerate(_WORDS.values())}


@lru_cache(maxsize=4096)
def described_grade(text: str) -> str | None:
    """None if a word is unknown, or the words disagree or leave the sulphur content open, as `RMG 380` does."""
    text, place, allowed = " ".join(text.upper().split()), 0, _ANY
    while place < len(text):
        if not (token := _TOKEN.match(text, place)):
            return None
        allowed, place = allowed & _allowed_by(token), token.end()
    if allowed == _GAS_OIL:
        return "MGO"
    return min(allowed) if len(allowed) == 1 else None


def _allowed_by(token: re.Match[str]) -> frozenset[str]:
    if token.lastgroup in _ALLOWED:
        return _ALLOWED[token.lastgroup]
    percent = Decimal(token["ppm"]).scaleb(-4) if token["ppm"] else Decimal(token["percent"].replace(",", "."))
    return next((grades for most, grades in _UP_TO.items() if 0 < percent <= most), frozenset())
