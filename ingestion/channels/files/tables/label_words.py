"""The label that a number format, or a row of units, puts on a quantity or a price."""

import re
from functools import lru_cache

from ingestion.values.amounts import currencies, units
from ingestion.values.unused.remarks import remarks

_TONNES = re.compile(r"\bm\W{0,2}t\b", re.IGNORECASE)
_MAGNITUDE = re.compile(r"\b(?:k|m|mn|mio|mill\w*|thousands?|tsd|000s?|cents?|kusd)\b", re.IGNORECASE)
_WORD = re.compile(r"\w+")


@lru_cache(maxsize=1024)
def said(place: str, label: str) -> dict[str, str]:
    """The label as fields of its record, if it names another unit or currency."""
    return remarks(place, f"in {label}")


@lru_cache(maxsize=1024)
def is_unusual(label: str) -> bool:
    """Whether it may mean anything but tonnes, or dollars a tonne."""
    label = _TONNES.sub("MT", label)
    is_other_unit = any(units.unit_of(word) not in (None, units.TONNES, units.TONS) for word in _WORD.findall(label))
    is_other_money = currencies.currency_of(label) not in (None, currencies.USD)
    return is_other_unit or is_other_money or bool(_MAGNITUDE.search(label) or said("", label))


def is_measure(label: str) -> bool:
    """Whether it is a unit or a currency, usual or not."""
    words = [label, *_WORD.findall(label)]
    return is_unusual(label) or any(units.unit_of(word) or currencies.currency_of(word) for word in words)
