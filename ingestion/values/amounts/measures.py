"""Which unit a quantity is in, and which currency a price: the value, its name and another field may each say."""

from functools import lru_cache
from typing import Any

from bunkerflow.contract.problems import quote
from ingestion.values.amounts import labels, units
from ingestion.values.amounts.currencies import USD
from ingestion.values.amounts.labels import Label
from ingestion.values.codes import BadValue
from ingestion.values.text import read_text, spelling_key

SCALES = {"quantityMt": "unit", "priceUsdPerMt": "currency"}
"""By amount, the field that says what it counts."""

_SUPPORTED_UNITS = (units.TONNES, units.KILOGRAMS, units.CUBIC_METRES)


@lru_cache(maxsize=1024)
def is_final(field: str, name: str) -> bool:
    """Whether an amount's name says that it is in tonnes or in dollars already."""
    label = labels.of_name(name)
    return (
        label.unit == units.TONNES if field.startswith("quantity") else label.currency == USD and labels.says_usd(name)
    )


def unit(label: Label, name: str, stated: Any) -> str:
    """The unit of a quantity with this label and name. `stated` is the field `unit`, or None if none applies."""
    if label.currency:
        raise BadValue("invalid_number", f"A quantity cannot be in {label.currency}.")
    own = label.unit or labels.of_name(name).unit
    text = (own or units.TONNES) if stated is None else read_text(stated, "unsupported_unit")
    found = own if own and stated is None else units.unit_of(text)
    if found is None or found not in _SUPPORTED_UNITS:
        raise BadValue("unsupported_unit", f"{quote(text)} is not a supported unit: use MT, kg, or m3 with a density.")
    if own not in (None, found):
        raise BadValue("unsupported_unit", f"The quantity is marked as {own}, but its unit is {quote(text)}.")
    return found


def currency(label: Label, name: str, stated: Any) -> str:
    """The currency of a price with this label and name. `stated` is the field `currency`, or None if none applies."""
    named = labels.of_name(name)
    text = "" if stated is None else read_text(stated, "unsupported_currency")
    said = labels.read(text) or Label()
    for per in (label.unit or named.unit, said.currency and said.unit):
        if per not in (None, units.TONNES):
            raise BadValue("unsupported_unit", f"The price is by {per}, and must be per metric tonne.")
    own, found = label.currency or named.currency, said.currency or spelling_key(text)
    if own and found and own != found:
        raise BadValue("unsupported_currency", f"The price is marked as {own}, but its currency is {quote(text)}.")
    return own or found or USD
