"""The configuration that bears on a deal, and what a trade is under it. It needs no database."""

from decimal import Decimal
from typing import Any, Self, cast

import msgspec

from bunkerflow.contract import fields
from ingestion.config import Config
from ingestion.config.source import Source
from landing import documents
from landing.deals.matching.documents import Document, Kind, Price, Settings


class SourceRules(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    document: fields.Document | None
    default_side: str | None
    credit_types: list[str]
    fees: list[str]

    def source(self) -> Source:
        defaults = {"side": self.default_side} if self.default_side else {}
        return Source(document=self.document, credit_types=(*self.credit_types,), fees=(*self.fees,), defaults=defaults)


class Rules(msgspec.Struct, frozen=True, rename="camel"):
    """A close's pack holds them in this form."""

    window_days: int
    quantity_tolerance_percent: Decimal
    overdue_days: int
    sources: list[SourceRules]

    @classmethod
    def of(cls, config: Config) -> Self:
        deals = config.deals
        sources = [
            SourceRules(name, each.document, each.default_side, sorted(each.credit_types), sorted(each.fees))
            for name, each in config.sources.items()
        ]
        return cls(deals.window_days, Decimal(deals.quantity_tolerance_percent), deals.overdue_days, sources)

    def settings(self) -> Settings:
        names = [each.name for each in self.sources]
        kinds = sorted({cast(Kind, str(each.document)) for each in self.sources if each.document})
        return Settings(self.window_days, self.quantity_tolerance_percent, self.overdue_days, names, kinds)


def document_of(trade: Any, source: Source) -> Document:
    """`trade` has a payload's fields, `source_system` and `source_record_id`."""
    kind, side = cast(Kind, str(documents.kind(trade, source))), documents.side(trade, source)
    is_invoice = kind == "invoice"
    is_fee = is_invoice and documents.is_fee(trade, source)
    return Document(
        key=(trade.source_system, trade.source_record_id),
        kind=kind,
        side=side.value if side else None,
        reference=trade.trade_reference or "",
        vessel=trade.vessel_imo or "",
        port=trade.port or "",
        product=trade.product or "",
        counterparty=trade.counterparty or "",
        traded_on=trade.traded_at_utc.date(),
        delivery_date=trade.delivery_date,
        bdn_number=trade.bdn_number or "",
        invoice_number=trade.invoice_number or "",
        tonnes=documents.tonnes(trade, source),
        least_tonnes=trade.quantity_min_mt,
        most_tonnes=trade.quantity_max_mt,
        price=None if is_fee or kind == "delivery" else _price(trade),
        usd=documents.dollars(trade, source),
        sulphur_percent=trade.sulphur_percent,
        is_fee=is_fee,
        is_credit=is_invoice and documents.is_credit(trade, source),
    )


def _price(trade: Any) -> Price | None:
    usd: Decimal | None = trade.price_usd_per_mt
    if usd is None:
        return None
    return Price(abs(usd), trade.price_currency or "USD", abs(trade.price_in_currency or usd))
