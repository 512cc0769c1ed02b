"""How the console's pages describe deals and documents."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from django import template

from landing.console.templatetags.console import amount
from landing.deals import schemas
from landing.deals.matching.documents import Document
from landing.deals.reports import queries
from landing.deals.upkeep import lanes

register = template.Library()


@register.filter
def fuel(deal: schemas.DealRecord) -> str:
    return f"{amount(deal.quantity_mt)} t {deal.product}, IMO {deal.vessel_imo}, {deal.port}, {_day(deal.date)}"


@register.filter
def gist(document: Document) -> str:
    """Describes a document in the order in which `fuel` describes a deal, so that the two can be compared."""
    what = f"{amount(document.usd, 2)} USD" if document.is_fee else f"{amount(document.tonnes)} t {document.product}"
    ship, day = document.vessel and f"IMO {document.vessel}", document.delivery_date or document.traded_on
    reference = document.reference and f"reference {document.reference}"
    return ", ".join(filter(None, [what, ship, document.port, _day(day), reference]))


@register.filter
def document_id(named: schemas.Named) -> str:
    return schemas.document_id(named.key)


@register.filter
def any_has(items: Iterable[Any], attribute: str) -> bool:
    return any(getattr(each, attribute) for each in items)


@register.inclusion_tag("console/deals/of_trade.html")
def deal_of_trade(source: str, record_id: str) -> dict[str, Any]:
    deal = queries.deal_of((source, record_id))
    return {"deal": deal and deal.record, "is_unmatched": not deal and bool(lanes.filed([(source, record_id)]))}


def _day(day: date) -> str:
    return f"{day.day}\N{NO-BREAK SPACE}{day:%b}\N{NO-BREAK SPACE}{day.year}"
