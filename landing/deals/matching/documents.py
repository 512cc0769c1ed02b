"""What matching is given: documents, operators' decisions and settings."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Literal

import msgspec

Kind = Literal["order", "delivery", "invoice"]
Side = Literal["buy", "sell"]
Key = tuple[str, str]
"""A source and a record id."""

SIDES: tuple[Side, ...] = ("sell", "buy")
"""The sell side speaks for a deal wherever there is one."""

_PUNCTUATION = re.compile(r"[\W_]+")


class Price(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """A price per tonne in dollars, and as it was agreed."""

    usd: Decimal
    currency: str
    in_currency: Decimal

    def agrees_with(self, other: "Price") -> bool:
        """Compares in the currency that both have, if they do: a rate that has moved is no other price."""
        return self.in_currency == other.in_currency if self.currency == other.currency else self.usd == other.usd


class Document(msgspec.Struct, frozen=True, gc=False, kw_only=True, array_like=True):
    """A current trade, as its source's kind of document. Text that it lacks is blank."""

    key: Key
    kind: Kind
    side: Side | None = None
    reference: str = ""
    vessel: str = ""
    port: str = ""
    product: str = ""
    counterparty: str = ""
    traded_on: date
    delivery_date: date | None = None
    bdn_number: str = ""
    invoice_number: str = ""
    tonnes: Decimal = Decimal(0)
    """Never negative, on a credit either."""
    least_tonnes: Decimal | None = None
    most_tonnes: Decimal | None = None
    price: Price | None = None
    usd: Decimal = Decimal(0)
    """An order's or an invoice line's amount. A credit's is negative."""
    sulphur_percent: Decimal | None = None
    is_fee: bool = False
    is_credit: bool = False

    @property
    def grade(self) -> str:
        """The product, as far as it tells one fuel from another. Barges write MGO for what the desk calls LSMGO."""
        return "MGO" if self.product == "LSMGO" else self.product


class Decision(msgspec.Struct, frozen=True):
    """An operator's word that a document belongs with some others, or does not."""

    document: Key
    others: Sequence[Key]
    links: bool


class Settings(msgspec.Struct, frozen=True):
    window_days: int = 5
    tolerance_percent: Decimal = Decimal(5)
    overdue_days: int = 14
    sources: Sequence[str] = ()
    """Those of the configuration, in its order."""
    kinds: Collection[Kind] = ()
    """The kinds of document that some source brings."""

    def rank(self, source: str) -> tuple[int, str]:
        """Orders the sources that tell of one document. The lowest is believed."""
        return self.sources.index(source) if source in self.sources else len(self.sources), source

    def tolerance(self, tonnes: Decimal) -> Decimal:
        return tonnes * self.tolerance_percent / 100


@lru_cache(maxsize=32_768)
def comparable(text: str) -> str:
    """Drops the case, spaces and punctuation of a reference, a number or a name. A blank result matches nothing."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold())
