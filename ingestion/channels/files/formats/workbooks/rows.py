"""A sheet's rows, from the parser's values and the sheet's markup."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import date
from itertools import chain, repeat
from typing import Any

import python_calamine as calamine

from bunkerflow.contract.jsontext import Number
from ingestion.channels.files.formats.workbooks.markup import Markup
from ingestion.channels.files.tables.sheet import PLAIN, Look, Row, StyledRow

_LARGEST_EXACT_INTEGER = 2**53


def rows(grid: calamine.CalamineSheet, markup: Markup) -> Generator[Row, None, None]:
    """A cell that is merged over several rows shows in each."""
    # The parser starts at the first row, but at the first column that is used. Formulas without results are not.
    (_, left), (bottom, right) = grid.start or (0, 0), grid.end or (-1, -1)
    margin, padding = [""] * left, [""] * (markup.width - right - 1)
    blank_rows: Iterator[list[Any]] = repeat([""] * (right + 1 - left), markup.height - bottom - 1)
    merged: dict[int, tuple[int, str, Look]] = {}

    for index, values in enumerate(chain(grid.iter_rows() if grid.start else (), blank_rows)):
        row = margin + [value if type(value) is str else _text(value) for value in values] + padding
        looks = markup.looks.get(index, {})
        for column, look in looks.items():
            row[column] = _shown(row[column], look)
        if merged := {column: cell for column, cell in merged.items() if cell[0] >= index}:
            looks = looks | {column: look for column, (_, _, look) in merged.items()}
            for column, (_, text, _) in merged.items():
                row[column] = text
        for column, last in markup.merged.get(index, {}).items():
            if column < len(row):
                merged[column] = last, row[column], replace(looks.get(column, PLAIN), is_continued=True)
        yield StyledRow(row, looks) if looks else row


def _shown(cell: str, look: Look) -> str:
    if look.digits and isinstance(cell, Number) and cell.isdigit() and not look.stand_in:
        return cell.zfill(look.digits)
    return look.stand_in or cell


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        is_whole = abs(value) < _LARGEST_EXACT_INTEGER and value == int(value)
        # Excel shows 15 digits. The rest is binary noise, as in 0.1 + 0.2.
        return Number(int(value) if is_whole else f"{value:.15g}")
    return value.isoformat() if isinstance(value, date) else str(value)
