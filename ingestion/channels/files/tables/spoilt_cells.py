"""Cells that would pass for a value, although the spreadsheet has lost it, or shows something else."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from bunkerflow.contract.jsontext import Number
from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import PLAIN, UNSAVED, Look, Row, StyledRow
from ingestion.values import date_cells, names

IDS = ("sourceRecordId", "tradeReference")

_ROUNDED_ID = re.compile(r" *\d(?:[.,]\d+)?[Ee]\+\d\d *", re.ASCII)
# Each language's Excel has its own: #VALUE!, #WERT!, #¡VALOR!, #N/A, #I/T.
_ERROR = re.compile(r"#(?:[¡¿]?[^\W\d_][\w./]*[!?]|[A-Z]/[A-Z]|NV|Н/Д|#{2,})|Err:\d{3}")  # noqa: RUF001
# Every cell that has a flaw by its text alone holds one of these.
_SIGNS = ("#", "Err:", "E+", "e+")
_READ_OF_A_CANCELLATION = (*IDS, "status", "sourceVersion")


def spoilt(field: str, message: str) -> Problem:
    """An operator mends the row by giving this field."""
    return Problem(field, "invalid_cell", message)


def problems(layout: Layout, row: Row, doubtful_days: set[date]) -> list[Problem]:
    found = list(_problems(layout, row, doubtful_days))
    if found and layout.cancels(row):
        return [problem for problem in found if problem.field in _READ_OF_A_CANCELLATION]
    return found


def suspects(layout: Layout, columns: Sequence[Sequence[str]]) -> Iterator[int]:
    """Yields the place of each row in which the text of a cell that may be read has a flaw."""
    for target, indexes in layout.header.columns.items():
        for cells in map(columns.__getitem__, indexes):
            if any(map(" ".join(cells).__contains__, _SIGNS)):
                yield from (place for place, cell in enumerate(cells) if _flaw(_field(target), cell, PLAIN))


def _field(target: str) -> str:
    return target if target in names.ALL_FIELDS else "counterparty" if target == names.CUSTOMER else IDS[0]


def _problems(layout: Layout, row: Row, doubtful_days: set[date]) -> Iterator[Problem]:
    looks = row.looks if isinstance(row, StyledRow) else {}
    struck = []
    for target in layout.header.columns:
        if (index := layout.place(row, target)) is None:
            continue
        field, cell, look = _field(target), row[index], looks.get(index, PLAIN)
        if flaw := _flaw(field, cell, look):
            yield spoilt(field, flaw)
        elif (
            field == layout.header.date_target
            and doubtful_days
            and date_cells.day(cell, layout.sheet.day_zero) in doubtful_days
        ):
            yield spoilt(
                field,
                f"A spreadsheet has turned only some of this column into dates, and may have swapped the day and the "
                f"month of {quote(cell)}. Import the original file, or enter the dates again.",
            )
        if look.is_struck:
            struck.append(layout.header.names[index])
    if struck and not layout.cancels(row):
        message = f"The row is struck out in {quote(struck[0])}. Give it a status, or remove the line through it."
        yield spoilt("status", message)


def _flaw(field: str, cell: str, look: Look) -> str | None:
    if cell == UNSAVED:
        return "The cell's formula has no saved result, or only the 0 that stands for none. Open and save the workbook."
    if _ERROR.fullmatch(cell.strip()):
        return f"The cell holds a spreadsheet's error, {quote(cell)}."
    if field in (*IDS, "bdnNumber", "invoiceNumber") and _ROUNDED_ID.fullmatch(cell):
        return f"A spreadsheet has rounded this id to {quote(cell)}. Format the column as text."
    if look.is_scaled and isinstance(cell, Number):
        return f"The cell holds {quote(cell)}, but its format shows a percentage or thousands. Use a plain format."
    if look.is_continued and field in ("quantityMt", "amountUsd"):
        what = "quantity" if field == "quantityMt" else "amount"
        return f"The {what} {quote(cell)} is merged with the row above, and counts there. Give each row its own."
    return None
