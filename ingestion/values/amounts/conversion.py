"""Quantities in tonnes and prices in dollars, whatever unit and currency they came in."""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any

from bunkerflow.contract.events import TONNE_PLACES
from bunkerflow.contract.problems import quote
from ingestion.values.amounts import numbers, units
from ingestion.values.codes import BadValue

ONE = Decimal(1)
BELIEVABLE_BELOW = Decimal(100_000)
TONNES_PER_UNIT = {units.TONNES: ONE, units.KILOGRAMS: TONNE_PLACES}

# Wide enough that no product of two values is rounded before the one rounding that the rules name.
_EXACT = Context(prec=1000, rounding=ROUND_HALF_EVEN)
_AIR_BUOYANCY = Decimal("0.0011")
_MIN_DENSITY, _MAX_DENSITY = Decimal("0.3"), 2  # LNG, the lightest, has over 0.4


def read_amount(
    value: Any,
    factor: Decimal,
    places: Decimal,
    declared: str | None,
    settled: str | None,
    believable_below: Decimal = BELIEVABLE_BELOW,
) -> Decimal:
    """The value times `factor`, rounded. `declared` and `settled` are decimal marks, as in `Dialect`."""
    if factor is ONE and (plain := numbers.plain(value, declared)) is not None:
        return _EXACT.quantize(plain, places)
    readings = numbers.readings(value, declared)
    amount, *as_thousands = readings.values()
    if as_thousands and is_believable(_EXACT.multiply(as_thousands[0], factor), believable_below):
        if settled not in readings:
            meanings = " or ".join(f'{number.normalize():f} (decimal = "{mark}")' for mark, number in readings.items())
            message = f"{quote(value)} could be {meanings}. Declare the source's decimal mark."
            raise BadValue("ambiguous_number", message)
        amount = readings[settled]
    return _EXACT.quantize(_EXACT.multiply(amount, factor), places)


def is_believable(amount: Decimal, below: Decimal = BELIEVABLE_BELOW) -> bool:
    return amount.copy_abs() < below


def tonnes_per_cubic_metre(density: Any, declared: str | None) -> Decimal:
    """Bunkers are sold by weight in air, and density at 15 °C is stated in vacuum."""
    number = numbers.read_number(density, declared)
    in_vacuum = _EXACT.scaleb(number, -3) if number > _MAX_DENSITY else number
    if not _MIN_DENSITY <= in_vacuum <= _MAX_DENSITY:
        raise BadValue("out_of_range", f"{quote(density)} is not a fuel's density, in t/m3 or in kg/m3.")
    return _EXACT.subtract(in_vacuum, _AIR_BUOYANCY)


def read_rate(value: Any, declared: str | None) -> Decimal:
    rate = numbers.read_number(value, declared)
    if rate <= 0:
        raise BadValue("out_of_range", f"An exchange rate must be above 0, and {quote(value)} is not.")
    if rate == ONE:
        raise BadValue("unsupported_currency", "A rate of exactly 1 is what systems write when they have no rate.")
    return rate
