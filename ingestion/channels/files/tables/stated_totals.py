"""Compares the totals that a sheet states with what its rows add up to. A table without one costs nothing."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import product

from bunkerflow.contract.jsontext import Number
from ingestion.channels.files.reading import Reading, StatedTotal
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import PLAIN, Row, StyledRow
from ingestion.values.amounts import labels, notation, numbers, units
from ingestion.values.codes import BadValue
from ingestion.values.text import MAX_LENGTH, name_words

_SUMMED = ("quantityMt", "amountUsd", "quantityMinMt", "quantityMaxMt")
_GROUPED_BY = ("product", "port", "counterparty", "side", "currency")
_MOST_GROUPS = 1000
_SUBTOTALS_SPANNED = 100
_FIGURE_IN_A_LABEL = re.compile(r"\d[\d.,' ]*[^\W\d]+")
_QUANTITY_WORDS = ("quantity", "qty", "tonnes", "tonnage", "tons", "mt", "t")
_FINEST = Decimal("0.0005")
_ROUNDED_FROM = Decimal("0.01")

_WAYS = list(product((0, -1), (True, False)))
"""A sheet may mean `1,250` either way if nothing says which, and may or may not count its cancelled rows."""
Sums = list[Decimal]


class StatedTotals:
    """Give it the rows that are skipped in one pass, and then the records in another."""

    def __init__(self, layout: Layout, reading: Reading) -> None:
        self._layout, self._reading = layout, reading
        self._rows: dict[int, Row] = {}
        targets = layout.header.columns
        self._fields = {index: target for target, indexes in targets.items() for index in indexes}
        self._fields |= {index: target for target in _SUMMED for index in targets.get(target, ())}

    def passed(self, reason: str, number: int, row: Row) -> None:
        if reason in ("total", "above the header", "note") and self._layout.is_sum(row):
            self._rows[number] = row

    def compare(self, records: Iterable[tuple[int, Row]], settled: dict[str, str]) -> Iterator[StatedTotal]:
        figures = [(number, *figure) for number, row in self._rows.items() for figure in self._figures(row)]
        marks = {
            index: self._reading.dialect.decimal or settled.get(self._fields.get(index, "")) for _, index, _ in figures
        }
        places = list(self._rows)
        columns = {index: _Column(mark, len(places)) for index, mark in marks.items()}
        for number, row in records if columns else ():
            groups = {name_words(self._layout.cell(row, field)) for field in _GROUPED_BY} - {""}
            section, is_live = bisect_left(places, number), not self._layout.cancels(row)
            for index, column in columns.items():
                is_merged = isinstance(row, StyledRow) and row.looks.get(index, PLAIN).is_continued
                if index < len(row) and not is_merged:
                    column.add(row[index], section, groups, is_live)

        for number, index, cell in figures:
            column, said = columns[index], name_words(" ".join(self._rows[number]))
            stated = _readings(cell, column.mark) or _readings(cell, None)
            # Under a column that is not read, such as a density, the figure may be a mean.
            if not column.cells or (index not in self._fields and column.cells > 1 and min(stated) <= column.largest):
                continue
            sums = column.spans(bisect_left(places, number), said)
            gap, figure, total = min((abs(figure - total), figure, total) for figure in stated for total in sums)
            agrees = gap <= column.rounding + max(_FINEST, _step(figure) / 2)
            place, title = self._layout.sheet.place(number), self._layout.header.names[index]
            yield StatedTotal(place, title, figure, total if agrees else sums[0], agrees, column.unread)

    def _figures(self, row: Row) -> Iterator[tuple[int, str]]:
        """Yields each figure with the column that it sums: the one it stands under, or the quantity's if it says so."""
        header, filled = self._layout.header, list(filter(str.strip, row))
        quantities = header.columns.get("quantityMt")
        if quantities and _is_stated_quantity(filled, header.names[quantities[0]]):
            yield quantities[0], filled[1]
            return
        found = [
            (index, cell)
            for index, (title, cell) in enumerate(zip(header.names, row, strict=False))
            if _is_figure(cell) and title and self._fields.get(index, _SUMMED[0]) in _SUMMED
        ]
        yield from found
        if not found and quantities:
            written = _FIGURE_IN_A_LABEL.findall(" ".join(filter(None, row))[:MAX_LENGTH])
            yield from ((quantities[0], each) for each in written if labels.split(each)[1].unit == units.TONNES)


class _Column:
    """The sums of one column: for each section between totals, and for each grade, port or party."""

    def __init__(self, mark: str | None, totals: int) -> None:
        self.mark = mark
        self.cells = self.unread = 0
        self.largest = Decimal(0)
        self._step = Decimal(1)
        self._sections = [_zeros() for _ in range(totals + 1)]
        self._groups: dict[str, Sums] = defaultdict(_zeros)
        self._running: list[Sums] = []

    @property
    def rounding(self) -> Decimal:
        """An export rounds each row, and the total only once. The rows' errors mostly cancel out."""
        return Decimal(self.cells).sqrt() * self._step if self._step <= _ROUNDED_FROM else Decimal(0)

    def add(self, cell: str, section: int, groups: Iterable[str], is_live: bool) -> None:
        if not (values := _readings(cell, self.mark)):
            self.unread += bool(cell.strip())
            return
        self.cells += 1
        self.largest, self._step = max(self.largest, values[0]), min(self._step, _step(values[0]))
        known = (self._groups[each] for each in groups if each in self._groups or len(self._groups) < _MOST_GROUPS)
        for sums in (self._sections[section], *known):
            for way, (reading, counts_cancelled) in enumerate(_WAYS):
                if is_live or counts_cancelled:
                    sums[way] += values[reading]

    def spans(self, section: int, label: str) -> Sums:
        """Gives all that a total after this section may be the sum of, the likeliest first."""
        if not self._running:
            self._running.append(_zeros())
            for sums in self._sections:
                self._running.append([one + other for one, other in zip(self._running[-1], sums, strict=True)])
        running, here = self._running, section + 1
        above = [(start, here) for start in (*range(section, max(0, here - _SUBTOTALS_SPANNED), -1), 0)]
        spans = [(0, -1)] if section == len(self._sections) - 2 else []
        spans += [*above, (here, here + 1), (0, -1)]
        named = [each for group, sums in self._groups.items() if f" {group} " in f" {label} " for each in sums]
        spanned = (
            last - first for start, end in spans for first, last in zip(running[start], running[end], strict=True)
        )
        return [*named, *filter(None, spanned), Decimal(0)]


def _is_figure(cell: str) -> bool:
    """A workbook that was never calculated has 0 for each formula."""
    return bool(_readings(cell, None)) and not (isinstance(cell, Number) and cell == "0")


def _is_stated_quantity(cells: list[str], title: str) -> bool:
    """Whether they are a label that names the quantity, such as `Total tonnes`, and one figure."""
    if len(cells) != 2 or not _is_figure(cells[1]):
        return False
    said = set(name_words(cells[0]).split()[1:])
    return bool(said) and said <= {*_QUANTITY_WORDS, *name_words(title).split()}


def _readings(cell: str, mark: str | None) -> list[Decimal]:
    unsigned, is_negative = notation.unsigned(cell)
    try:
        values = numbers.readings(labels.split(unsigned)[0], mark).values()
    except BadValue:
        return []
    return [-value if is_negative else value for value in values]


def _step(value: Decimal) -> Decimal:
    return Decimal(1).scaleb(min(0, int(value.as_tuple().exponent)))


def _zeros() -> Sums:
    return [Decimal(0)] * len(_WAYS)
