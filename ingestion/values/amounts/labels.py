"""What an amount says of its own measure: in its value, as `15000 KG`, or in its name, as `Price (EUR)`."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from ingestion.values.amounts import currencies, units
from ingestion.values.text import MAX_LENGTH, name_key, name_words


class Label(NamedTuple):
    currency: str | None = None
    unit: str | None = None
    """Of a quantity, what it counts. Of a price, what it is per."""


NO_LABEL = Label()

_LABELLED = re.compile(r"([^\d+\u2212-]*?)([-+\u2212]?[.,]?\d(?:[\d.,'\u2019\s]*\d)?(?:[.,]?[-\u2013\u2014]*))(\D.*)?")
_PER = re.compile(r"(.*?) ?(?:/|\bper\b|p(?=\.?m\.?t\.?$)) ?(.+)", re.IGNORECASE)
_SIGN = re.compile(r"(?<![A-Za-z])[A-Z]{1,2}\$|[^\w\s]")
_RUN_TOGETHER_TONNES = re.compile(r"(?:quantity|qty|volume|price|per|usd)mts?$")


def split(value: Any) -> tuple[Any, Label]:
    """The number alone, and its label. A value with anything else around its number is returned whole."""
    if type(value) is not str or len(value) > MAX_LENGTH or (value[:1].isdigit() and value[-1:] in "012456789"):
        return value, NO_LABEL
    if parts := _LABELLED.fullmatch(value.strip()):
        before, after = read(parts[1]), read(parts[3] or "")
        if before and after and not (before.currency and after.currency not in (None, before.currency)):
            label = Label(before.currency or after.currency, before.unit or after.unit)
            if label != NO_LABEL and not (before.unit and after.unit):
                return parts[2], label
    return value, NO_LABEL


@lru_cache(maxsize=1024)
def read(text: str) -> Label | None:
    """A currency, a unit, or one per the other, as in `USD/MT` and `pmt`. None for any other text."""
    if not (text := " ".join(text.split())):
        return NO_LABEL
    if currency := currencies.currency_of(text):
        return Label(currency)
    if (per := _PER.fullmatch(text)) and (unit := units.unit_of(per[2])):
        currency = currencies.currency_of(per[1])
        if currency or not per[1]:
            return Label(currency, unit)
    unit = units.unit_of(text) if text[0].isalpha() and "$" not in text else None
    return Label(None, unit) if unit else None


@lru_cache(maxsize=1024)
def of_name(name: str) -> Label:
    """What a field's name says. Another currency or unit outranks USD and MT: `Price (USD/kg)` is not per tonne."""
    words = name_words(name).replace("m t", "mt").split()
    signs = [currencies.currency_of(sign) for sign in _SIGN.findall(name.removeprefix("$"))]
    coded = [currencies.currency_of(word, currencies.LIKELY_CODES) for word in words if len(word) > 2]
    found = [each for each in (*coded, *signs, says_usd(name) and currencies.USD) if each]
    counted = [units.TONNES if word == "t" else units.evident_unit_of(word) for word in words]
    counted += [units.unit_of(word) for word in re.findall(r"[(\[/] ?(\w+)[)\]]", name)]
    counted.append(units.TONNES if _RUN_TOGETHER_TONNES.search(name_key(name)) else None)
    counted = [unit for unit in counted if unit not in (None, units.TONS)]
    return Label(
        min(found, key=currencies.USD.__eq__, default=None), min(counted, key=units.TONNES.__eq__, default=None)
    )


@lru_cache(maxsize=1024)
def says_usd(name: str) -> bool:
    """A dollar sign alone does not: it may be Singapore's."""
    return "usd" in name_key(name) or "US$" in name.upper()
