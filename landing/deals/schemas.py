"""A deal and a break as they are stored and shown. Plain Python."""

from datetime import date
from decimal import Decimal
from hashlib import blake2b
from typing import Any

import msgspec

from landing.deals.matching.deal import MatchedBy, Stage
from landing.deals.matching.documents import Key, Kind, Side

encode = msgspec.json.Encoder(decimal_format="number").encode


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=10).hexdigest()


def document_id(key: Key) -> str:
    """Names a document by its source and record id. A deal has the id of its lowest order."""
    return digest(f"{key[0]}:{key[1]}".encode())


class Named(msgspec.Struct, rename="camel", frozen=True, gc=False):
    """A document, as a deal or a break names it."""

    source_system: str
    source_record_id: str
    document: Kind
    side: Side | None

    @property
    def key(self) -> Key:
        return self.source_system, self.source_record_id


class Placed(Named, frozen=True, gc=False):
    counted: bool
    matched_by: MatchedBy


class SideRecord(msgspec.Struct, rename="camel", frozen=True, gc=False):
    counterparties: list[str]
    ordered_mt: Decimal
    price_usd_per_mt: Decimal
    invoiced_mt: Decimal
    invoiced_usd: Decimal
    value_usd: Decimal


class DealRecord(msgspec.Struct, rename="camel", frozen=True, gc=False):
    id: str
    vessel_imo: str
    port: str
    product: str
    references: list[str]
    stage: Stage
    date: date
    ordered_mt: Decimal
    delivered_mt: Decimal | None
    quantity_mt: Decimal
    value_usd: Decimal
    margin_usd: Decimal | None
    buy: SideRecord | None
    sell: SideRecord | None
    documents: list[Placed]


class BreakRecord(msgspec.Struct, rename="camel", frozen=True, gc=False):
    id: str
    code: str
    deal_id: str | None
    side: Side | None
    documents: list[Named]
    """The one at fault comes first."""
    expected: Any
    """Like `found`, a number, a port's code or None."""
    found: Any
    usd_at_stake: Decimal
    likely_deals: list[str]
    due_on: date | None
