"""The configuration that bears on a deal, and what a trade is under it. It needs no database."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, Self, cast

import msgspec

from bunkerflow.contract import fields
from ingestion.config import Config
from ingestion.config.source import Source
from landing.deals.matching.documents import Document, Kind, Price, Settings, Side

_UNCONFIGURED = Source()
_ZERO = Decimal(0)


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

    def reader(self) -> Callable[[Any], Document]:
        """Gives `document_of` under these rules."""
        sources = {each.name: each.source() for each in self.sources}
        return lambda trade: document_of(trade, sources.get(trade.source_system, _UNCONFIGURED))


def document_of(trade: Any, source: Source) -> Document:
    """Reads a trade as its source's declared kind, else as its own, else as an order.

    `trade` has a payload's fields, `source_system`, `source_record_id` and `traded_on`, the date in UTC.
    `landing.document_filters` asks the same questions of the database.
    """
    kind = cast(Kind, str(source.document or trade.document or "order"))
    side = trade.side or source.default_side or (None if source.document else "buy")
    tonnes, amount = trade.quantity_mt or _ZERO, trade.amount_usd
    usd = abs((trade.total_usd if amount is None else amount) or _ZERO)
    is_invoice, is_delivery = kind == "invoice", kind == "delivery"
    is_fee = is_invoice and (trade.quantity_mt is None or source.is_fee_product(trade.product))
    is_credit = is_invoice and (tonnes < 0 or (amount or 0) < 0 or source.is_credit_type(trade.invoice_type))
    return Document(
        key=(trade.source_system, trade.source_record_id),
        kind=kind,
        side=cast(Side, str(side)) if side and not is_delivery else None,
        reference=trade.trade_reference or "",
        vessel=trade.vessel_imo or "",
        port=trade.port or "",
        product=trade.product or "",
        counterparty=trade.counterparty or "",
        traded_on=trade.traded_on,
        delivery_date=trade.delivery_date,
        bdn_number=trade.bdn_number or "",
        invoice_number=trade.invoice_number or "",
        tonnes=_ZERO if is_fee else abs(tonnes),
        least_tonnes=trade.quantity_min_mt,
        most_tonnes=trade.quantity_max_mt,
        price=None if is_fee or is_delivery else _price(trade),
        usd=_ZERO if is_delivery else -usd if is_credit else usd,
        sulphur_percent=trade.sulphur_percent,
        is_fee=is_fee,
        is_credit=is_credit,
    )


def _price(trade: Any) -> Price | None:
    usd: Decimal | None = trade.price_usd_per_mt
    if usd is None:
        return None
    return Price(abs(usd), trade.price_currency or "USD", abs(trade.price_in_currency or usd))
