"""A close as tables, for people."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from io import BytesIO
from typing import NamedTuple

from bunkerflow.web import downloads
from bunkerflow.web.downloads import Cell, Table
from landing.closes.pack.changes import EARLIER, Line
from landing.closes.pack.figures import NOTHING, Figures, total

_FIGURES = ["deals", "totalMt", "valueUsd", "marginUsd"]
_OF_A_DEAL = ["id", "date", "vesselImo", "port", "product", "references", "stage", "customers", "suppliers"]


class OpenItem(NamedTuple):
    kind: str
    """`break`, `unmatched document` or `dead letter`."""
    id: str
    code: str
    date: date | None
    records: str


def closed(lines: Iterable[Line]) -> Figures:
    return total(each.figures for each in lines)


def earlier(lines: Iterable[Line]) -> Figures:
    return closed(each for each in lines if each.period == EARLIER)


def of_totals(lines: Sequence[Line]) -> Table:
    groups: dict[tuple[str, str, str], Figures] = defaultdict(lambda: NOTHING)
    for each in lines:
        if each.period != EARLIER:
            groups[each.period, each.deal.port, each.deal.product] += each.figures
    rows = [[*group, *groups[group].row] for group in sorted(groups)]
    rows += [[EARLIER, None, None, *earlier(lines).row], ["total", None, None, *closed(lines).row]]
    return Table("totals", ["period", "port", "product", *_FIGURES], rows)


def of_deals(lines: Sequence[Line]) -> Table:
    return Table("deals", ["period", "cause", *_OF_A_DEAL, *_FIGURES, "documents"], _deal_rows(lines))


def of_open_items(items: Sequence[OpenItem]) -> Table:
    return Table("open items", OpenItem._fields, items)


def as_csv(table: Table) -> bytes:
    return "".join(downloads.csv_chunks(table)).encode()


def as_workbook(tables: Iterable[Table]) -> bytes:
    downloads.write_workbook(file := BytesIO(), tables)
    return file.getvalue()


def _deal_rows(lines: Sequence[Line]) -> Iterator[list[Cell]]:
    for period, cause, deal, figures in sorted(lines, key=lambda each: each.period):
        yield [
            *(period, cause, deal.id, deal.date, deal.vessel_imo, deal.port, deal.product),
            *(" | ".join(deal.references), deal.stage, " | ".join(deal.customers), " | ".join(deal.suppliers)),
            *figures.row,
            ", ".join(":".join(each.key) for each in deal.documents),
        ]
