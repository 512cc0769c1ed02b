"""Divides a deal among its customers and suppliers by their ordered tonnes, so that the parts add up exactly."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate, pairwise, product
from typing import NamedTuple

from landing.deals.matching.deal import Deal, DealSide
from landing.deals.matching.documents import comparable

_ALL = Decimal(1)


class Share(NamedTuple):
    customer: str
    supplier: str
    tonnes: Decimal
    value_usd: Decimal
    margin_usd: Decimal | None


def counterparties(side: DealSide | None, name_of: Callable[[str], str]) -> dict[str, Decimal]:
    """The ordered tonnes by name, each name in its first spelling. A side that is not there has one, blank."""
    if not side:
        return {"": _ALL}
    spellings: dict[str, str] = {}
    tonnes: dict[str, Decimal] = {}
    for order in side.orders:
        name = name_of(order.counterparty)
        name = spellings.setdefault(comparable(name), name)
        tonnes[name] = tonnes.get(name, 0) + order.tonnes
    return tonnes


def shares(deal: Deal, customers: dict[str, Decimal], suppliers: dict[str, Decimal]) -> list[Share]:
    pairs = list(product(customers, suppliers))
    weights = [Fraction(customers[customer] * suppliers[supplier]) for customer, supplier in pairs]
    tonnes, values = _divided(deal.tonnes, weights, 3), _divided(deal.value_usd, weights, 2)
    margins = [None] * len(pairs) if deal.margin_usd is None else _divided(deal.margin_usd, weights, 2)
    return [Share(*pair, tonnes[at], values[at], margins[at]) for at, pair in enumerate(pairs)]


def _divided(amount: Decimal, weights: Sequence[Fraction], places: int) -> list[Decimal]:
    """Rounds the running total rather than each part, so no last place is lost or gained."""
    units_a_weight = Fraction(amount.scaleb(places)) / (sum(weights) or 1)
    totals = [round(units_a_weight * weight) for weight in accumulate(weights, initial=Fraction(0))]
    return [Decimal(after - before).scaleb(-places) for before, after in pairwise(totals)]
