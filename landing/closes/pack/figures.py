"""A deal as a close fixes it, and figures that add up."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

import msgspec

from landing.closes.pack import months
from landing.deals.matching.deal import MatchedBy, Stage
from landing.deals.matching.documents import Key, Kind


class Figures(msgspec.Struct, frozen=True, rename="camel", gc=False):
    deals: int = 0
    total_mt: Decimal = Decimal("0.000")
    value_usd: Decimal = Decimal("0.00")
    margin_usd: Decimal = Decimal("0.00")
    """Of the deals that have both sides."""

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(*(one + another for one, another in zip(self.row, other.row, strict=True)))

    def __sub__(self, other: "Figures") -> "Figures":
        return Figures(*(one - another for one, another in zip(self.row, other.row, strict=True)))

    def __str__(self) -> str:
        deals = "1 deal" if self.deals == 1 else f"{self.deals:,} deals"
        return f"{deals}, {self.total_mt:,} t, USD {self.value_usd:,}, margin USD {self.margin_usd:,}"

    row = property(msgspec.structs.astuple)


NOTHING = Figures()


def total(figures: Iterable[Figures]) -> Figures:
    return sum(figures, NOTHING)


class Told(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """One revision of one of a deal's documents."""

    source_system: str
    source_record_id: str
    revision: int
    document: Kind
    matched_by: MatchedBy

    @property
    def key(self) -> Key:
        return self.source_system, self.source_record_id


class FixedDeal(msgspec.Struct, frozen=True, rename="camel", gc=False):
    id: str
    date: date
    vessel_imo: str
    port: str
    product: str
    references: list[str]
    stage: Stage
    customers: list[str]
    suppliers: list[str]
    quantity_mt: Decimal
    value_usd: Decimal
    margin_usd: Decimal | None
    documents: list[Told]

    @property
    def month(self) -> str:
        return months.of(self.date)

    @property
    def keys(self) -> set[Key]:
        return {each.key for each in self.documents}

    @property
    def figures(self) -> Figures:
        return NOTHING + Figures(1, self.quantity_mt, self.value_usd, self.margin_usd or NOTHING.margin_usd)

    def counts_by(self, month: str) -> bool:
        """Says whether the closes up to this month's cover it."""
        return self.stage != "ordered" and self.month <= month
