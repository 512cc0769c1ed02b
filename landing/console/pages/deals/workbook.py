"""The report as a workbook: its rows, the deals behind them, their open breaks, and what the totals leave out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Q
from django.http import StreamingHttpResponse
from django.utils import timezone

from bunkerflow.web import downloads
from bunkerflow.web.downloads import Cell, Table
from ingestion.repair.selection import Selection
from landing.console.pages.deals import standing, wording
from landing.deals.reports import queries, summary, tables

_OF_A_BREAK = ["dealId", "code", "usdAtStake", "what", "documents"]


def download(by: Sequence[str], rows: Sequence[summary.Row], filters: Mapping[str, Any]) -> StreamingHttpResponse:
    name = "-".join(["deals", *(f"{end}-{filters[end]}" for end in ("from", "to") if end in filters)])
    sheets = [
        tables.of_summary(by, rows),
        tables.of_deals(queries.deals(filters)),
        Table("breaks", _OF_A_BREAK, _open_breaks(filters)),
        Table("totals", ["what", "value"], _totals(filters)),
    ]
    return downloads.workbook(name, sheets)


def _open_breaks(filters: Mapping[str, Any]) -> Iterator[list[Cell]]:
    """An unmatched document may belong to any of the deals, so its break is always there."""
    concerned = Q(deal=None) | Q(deal__in=queries.deals(filters).order_by())
    for record in (each.record for each in queries.breaks({"state": "open"}).filter(concerned).iterator()):
        documents = "; ".join(":".join(each.key) for each in record.documents)
        yield [record.deal_id, record.code, record.usd_at_stake, wording.sentence(record), documents]


def _totals(filters: Mapping[str, Any]) -> list[tuple[str, Cell]]:
    total, unmatched, *_ = standing.of(filters)
    left_out = {"unmatched": unmatched, "openDeadLetters": Selection().count()}
    return list((total.to_json() | left_out | {**filters, "madeAtUtc": timezone.now()}).items())
