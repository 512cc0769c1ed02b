"""Deals and their totals as tables to download."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec
from django.db.models import QuerySet

from bunkerflow.web.downloads import Cell, Table
from landing.deals.models import Deal
from landing.deals.reports import queries
from landing.deals.reports.summary import Row
from landing.deals.schemas import SideRecord

_DEALS_AT_A_TIME = 2000
_OF_A_SIDE = ["Counterparties", "OrderedMt", "PriceUsdPerMt", "InvoicedMt", "InvoicedUsd", "ValueUsd"]
_OF_A_DEAL = [
    *["id", "date", "vesselImo", "port", "product", "references", "stage"],
    *["orderedMt", "deliveredMt", "quantityMt", "valueUsd", "marginUsd"],
    *(side + name for side in ("sell", "buy") for name in _OF_A_SIDE),
    *["documents", "openBreaks"],
]


def of_deals(deals: QuerySet[Deal]) -> Table:
    return Table("deals", _OF_A_DEAL, _deal_rows(deals))


def of_summary(by: Sequence[str], rows: Sequence[Row]) -> Table:
    columns = [*by, "deals", "totalMt", "valueUsd", "marginUsd"]
    return Table("summary", columns, (list(row.to_json().values()) for row in rows))


def _deal_rows(deals: QuerySet[Deal]) -> Iterator[list[Cell]]:
    remaining = deals.iterator(_DEALS_AT_A_TIME)
    while portion := list(islice(remaining, _DEALS_AT_A_TIME)):
        codes: dict[str, set[str]] = defaultdict(set)
        for each in queries.open_breaks(portion):
            codes[each.deal_id].add(each.code)
        for deal in (each.record for each in portion):
            yield [
                *(deal.id, deal.date, deal.vessel_imo, deal.port, deal.product, _listed(deal.references), deal.stage),
                *(deal.ordered_mt, deal.delivered_mt, deal.quantity_mt, deal.value_usd, deal.margin_usd),
                *_side_cells(deal.sell),
                *_side_cells(deal.buy),
                *(_listed(":".join(each.key) for each in deal.documents), _listed(sorted(codes[deal.id]))),
            ]


def _side_cells(side: SideRecord | None) -> list[Cell]:
    if not side:
        return [None] * len(_OF_A_SIDE)
    return [_listed(side.counterparties), *msgspec.structs.astuple(side)[1:]]


def _listed(texts: Iterable[str]) -> str | None:
    return "; ".join(texts) or None
