"""Amounts as a spreadsheet shows them, and so saves them in CSV: $612.25, 850 MT, 1.2505E+03."""

import re

from bunkerflow.contract.jsontext import Number
from ingestion.pipeline import amounts
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.text import MAX_LENGTH

SCALES = {"quantityMt": "unit", "priceUsdPerMt": "currency"}
"""By amount, the field that says what it counts."""

_DOLLARS = r"(?:USD|US\$|\$)"
_LABELS = {
    "quantityMt": re.compile(r"(?<=[\d\s])(?:mts?|t|tonnes)$", re.IGNORECASE),
    "priceUsdPerMt": re.compile(rf"^{_DOLLARS}|{_DOLLARS}?\s?(?:/\s?m?t)?$", re.IGNORECASE),
}
_SCIENTIFIC = re.compile(r"\d[.,]\d+[Ee][-+]\d\d", re.ASCII)


def is_unscaled(field: str, scale: str) -> bool:
    """Whether a row with this unit or currency has the amount in tonnes or dollars."""
    if not scale:
        return True
    try:
        return amounts.tonnes_per_unit(scale) == amounts.ONE if field == "quantityMt" else amounts.is_dollars(scale)
    except BadValue:
        return False


def bare(field: str, cell: str, scale: str) -> str:
    """The number alone. A label that names anything else, or contradicts the row, stays and has the row rejected."""
    text = cell.strip()
    if isinstance(cell, Number) or len(text) > MAX_LENGTH:
        return cell
    if _SCIENTIFIC.fullmatch(text):
        return Number(text.replace(",", "."))
    number = _LABELS[field].sub("", text).strip()
    return number if number and number != text and is_unscaled(field, scale) else cell
