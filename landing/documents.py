"""What kind of document a stored trade is, by the configuration now in force.

A trade is anything with the payload's fields as attributes. No Django: a pack is verified with these.
"""

from decimal import Decimal
from typing import Any

from bunkerflow.contract.fields import Document, Side
from ingestion.config.source import Source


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
