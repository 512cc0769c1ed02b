"""Finds the row, or the two rows, that name a sheet's columns."""

from contextlib import closing
from itertools import islice, zip_longest

from ingestion.channels.files.tables import signs
from ingestion.channels.files.tables.header import Header
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import Row, Sheet
from ingestion.channels.files.tables.stacked_header import stacked
from ingestion.config.source import Source

_WITHIN_ROWS = 100
_FEWEST_UPPER_TITLES = 2


def best_layout(sheet: Sheet, source: Source) -> Layout | None:
    """By the first header that names every needed field, or else the one that comes nearest. None for a blank sheet."""
    with closing(sheet.rows()) as rows:
        filled = ((number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row)))
        first = list(islice(filled, _WITHIN_ROWS))
    nearest = []
    for (number, row), (next_number, below) in zip_longest(first, first[1:], fillvalue=(0, [])):
        layout = Layout(sheet, Header(row, source), range(number, number + 1), source)
        if next_number == number + 1:
            layout = _with_row_below(layout, row, below, source) or layout
        if layout.header.columns and (not layout.header.missing or not Header(row, source).missing):
            return layout
        nearest.append(layout)
    return max(nearest, key=_fit, default=None)


def _with_row_below(alone: Layout, row: Row, below: Row, source: Source) -> Layout | None:
    """None unless the two rows say something that neither says by itself."""
    if not signs.has_only_words(below):
        return None
    header, left_out = stacked(row, below, source)
    lower = Header(below, source)
    if header.columns in (alone.header.columns, lower.columns):
        return None
    is_under_a_title = not lower.missing and _titles(alone.header) < _FEWEST_UPPER_TITLES
    if alone.header.missing and (header.missing or is_under_a_title):
        return None
    first = alone.header_rows.start
    return Layout(alone.sheet, header, range(first, first + 2), source, left_out)


def _titles(header: Header) -> int:
    return sum(map(bool, header.names))


def _fit(layout: Layout) -> tuple[int, int]:
    return len(layout.header.columns), min(3, _titles(layout.header))
