"""Stock is counted in whole kilograms, so that sums and constraints are exact on SQLite too."""

from decimal import Decimal

PLACES = 3
MOST_KG = 10**15
_KILOGRAMS = 1000


def to_kg(tonnes: Decimal) -> int:
    """Converts exactly. The caller has refused anything finer than a kilogram."""
    return int(tonnes * _KILOGRAMS)


def from_kg(kilograms: int) -> Decimal:
    return Decimal(kilograms) / _KILOGRAMS


def shown(kilograms: int) -> str:
    return f"{from_kg(kilograms):,} t"
