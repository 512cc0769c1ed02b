"""What kind of document a stored trade is, by the configuration now in force.

Each question is answered twice: by a function of one trade, and by a condition on `LandedEvent`. A trade is anything
with the payload's fields as attributes: a `Payload`, a `LandedEvent` or a named row of one.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django.db.models import Q

from bunkerflow.contract.fields import Document, Side
from ingestion import config
from ingestion.config.source import Source

_NOTHING = Q(pk__in=[])


def kind(trade: Any, source: Source) -> Document:
    """Its source's declared kind, else its own, else an order."""
    return source.document or Document(trade.document or Document.ORDER)


def side(trade: Any, source: Source) -> Side | None:
    """None for a delivery, and for a trade that was stored without a side if its source has no default one."""
    if kind(trade, source) is Document.DELIVERY:
        return None
    stated = trade.side or source.default_side
    return Side(stated) if stated else None if source.document else Side.BUY


def is_fee(trade: Any, source: Source) -> bool:
    is_charge = trade.quantity_mt is None or source.is_fee_product(trade.product)
    return is_charge and kind(trade, source) is Document.INVOICE


def is_credit(trade: Any, source: Source) -> bool:
    is_negative = (trade.quantity_mt or 0) < 0 or (trade.amount_usd or 0) < 0
    return (is_negative or source.is_credit_type(trade.invoice_type)) and kind(trade, source) is Document.INVOICE


def tonnes(trade: Any, source: Source) -> Decimal:
    """Never negative, on a credit either. A fee has none."""
    return Decimal(0) if is_fee(trade, source) else abs(trade.quantity_mt or Decimal(0))


def dollars(trade: Any, source: Source) -> Decimal:
    """An order's or an invoice line's amount. A credit's is negative, and a delivery has none."""
    if kind(trade, source) is Document.DELIVERY:
        return Decimal(0)
    amount: Decimal = abs((trade.total_usd if trade.amount_usd is None else trade.amount_usd) or Decimal(0))
    return -amount if is_credit(trade, source) else amount


def of_kind(wanted: Document) -> Q:
    declared = config.current().documents
    own = Q(document=wanted.value) | (Q(document=None) if wanted is Document.ORDER else _NOTHING)
    sources = [name for name, source in declared.items() if source.document is wanted]
    return Q(source_system__in=sources) | (own & ~Q(source_system__in=list(declared)))


def fee_lines() -> Q:
    """Asks the database for the products' spellings, if a source lists fees."""
    listing = {name: each for name, each in config.current().documents.items() if each.fees}
    return of_kind(Document.INVOICE) & (Q(quantity_mt=None) | _spelt("product", listing, Source.is_fee_product))


def credit_lines() -> Q:
    """Asks the database for the invoice types' spellings, if a source lists credit types."""
    negative = Q(quantity_mt__lt=0) | Q(amount_usd__lt=0)
    # A line of one of the usual credit types was stored with a negative amount.
    listing = {name: each for name, each in config.current().documents.items() if each.credit_types}
    return of_kind(Document.INVOICE) & (negative | _spelt("invoice_type", listing, Source.is_credit_type))


def counts_in_summary() -> Q:
    """Leaves out deliveries, fees and credits, and whatever was stored as one and so has no value."""
    return Q(total_usd__gte=0) & ~(of_kind(Document.DELIVERY) | fee_lines() | credit_lines())


def _spelt(column: str, sources: dict[str, Source], is_meant: Callable[[Source, str | None], bool]) -> Q:
    """Matches the stored spellings that a source's settings name. A database cannot compare them as we do."""
    from landing.models import LandedEvent  # a pack is verified with the functions above, and without Django's apps

    stored = LandedEvent.objects.filter(source_system__in=list(sources)).values_list("source_system", column).distinct()
    found = [Q(source_system=name) & Q((column, text)) for name, text in stored if is_meant(sources[name], text)]
    return Q(_NOTHING, *found, _connector=Q.OR)
