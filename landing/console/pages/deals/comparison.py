"""A deal's documents side by side: a column for each, and a row for each thing that they may disagree about."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from landing.console.pages.deals import wording
from landing.console.templatetags.console import amount
from landing.deals.matching.documents import Document, Key
from landing.deals.models import Break
from landing.deals.reports.queries import Told

_MOST_OF_A_KIND = 20
_HEADINGS = {"order": "Ordered", "delivery": "Delivered", "invoice": "Invoiced"}
_REASONS = {"reference": "Reference", "nearness": "Same ship and grade, near in date", "operator": "An operator"}


class Cell(NamedTuple):
    text: str = ""
    note: str = ""
    differs: bool = False


class Column(NamedTuple):
    title: str
    told: Told | None
    """None stands in for a kind of document that has not come."""


class Comparison(NamedTuple):
    headings: dict[str, int]
    """Each with the number of its columns."""
    columns: list[Column]
    rows: dict[str, list[Cell]]
    reasons: list[str]
    left_out: int


def compare(documents: Sequence[Told], breaks: Sequence[Break]) -> Comparison:
    """Marks what the breaks are about. Of very many documents, it keeps those that a break names."""
    marked = _marks(breaks, {each.document.key: each.document for each in documents})
    disputed = {key for key, _ in marked}
    headings, columns = {}, []
    for kind, heading in _HEADINGS.items():
        own = sorted((each for each in documents if each.document.kind == kind), key=_place)
        kept = sorted(sorted(own, key=lambda each: each.document.key not in disputed)[:_MOST_OF_A_KIND], key=_place)
        headings[heading] = len(kept) or 1
        columns += [Column(title(each.document), each) for each in kept] or [Column(f"No {wording.KINDS[kind]}", None)]

    def cell(told: Told | None, row: str) -> Cell:
        return _ROWS[row](told.document)._replace(differs=(told.document.key, row) in marked) if told else Cell()

    rows = {row: [cell(each.told, row) for each in columns] for row in _ROWS}
    reasons = [_REASONS[each.told.placed.matched_by] if each.told else "" for each in columns]
    left_out = len(documents) - sum(1 for each in columns if each.told)
    filled = {row: cells for row, cells in rows.items() if any(each.text for each in cells)}
    return Comparison(headings, columns, filled, reasons, left_out)


def title(document: Document) -> str:
    noun = "credit" if document.is_credit else "fee" if document.is_fee else wording.KINDS[document.kind]
    return (f"{wording.TRADES[document.side]} {noun}" if document.side else noun).capitalize()


def _place(told: Told) -> tuple[object, ...]:
    document = told.document
    return document.side or "", document.is_credit, document.is_fee, document.key


def _marks(breaks: Sequence[Break], documents: dict[Key, Document]) -> set[tuple[Key, str]]:
    marks = set()
    for found in breaks:
        named = [documents[each.key] for each in found.record.documents if each.key in documents]
        for row in wording.BY_CODE[found.code].rows:
            if found.code != "sources_differ" or len({_ROWS[row](each) for each in named}) > 1:
                marks |= {(each.key, row) for each in named}
    return marks


def _date(document: Document) -> Cell:
    if document.kind == "invoice" or not document.delivery_date:
        return Cell(str(document.traded_on), {"order": "traded", "invoice": "invoiced"}.get(document.kind, ""))
    return Cell(str(document.delivery_date), "expected" if document.kind == "order" else "")


def _tonnes(document: Document) -> Cell:
    least, most = document.least_tonnes, document.most_tonnes
    leeway = f"{amount(least or document.tonnes)} to {amount(most or document.tonnes)}" if least or most else ""
    return Cell(amount(document.tonnes or None, 3), leeway)


def _price(document: Document) -> Cell:
    if not (price := document.price) or document.kind == "delivery":
        return Cell()
    return Cell(_money(price.usd), f"{_money(price.in_currency)} {price.currency}" if price.currency != "USD" else "")


def _money(value: Decimal) -> str:
    return amount(value, 2 if value == round(value, 2) else None)


_ROWS: dict[str, Callable[[Document], Cell]] = {
    "Reference": lambda document: Cell(document.reference),
    "BDN number": lambda document: Cell(document.bdn_number),
    "Counterparty": lambda document: Cell(document.counterparty),
    "Ship": lambda document: Cell(document.vessel),
    "Port": lambda document: Cell(document.port),
    "Grade": lambda document: Cell(document.product),
    "Sulphur": lambda document: Cell(
        "" if document.sulphur_percent is None else f"{amount(document.sulphur_percent)}%"
    ),
    "Date": _date,
    "Tonnes": _tonnes,
    "USD a tonne": _price,
    "USD": lambda document: Cell("" if document.kind == "delivery" else amount(document.usd, 2)),
}
