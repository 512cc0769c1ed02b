"""What a table's columns show about themselves, gathered in a pass of its own before any row is stored."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import partial

from bunkerflow.contract.jsontext import Number
from ingestion.channels.files.reading import Reading
from ingestion.channels.files.tables.converted_dates import ConvertedDates
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import Row
from ingestion.channels.files.tables.surroundings import Surroundings
from ingestion.channels.files.tables.thousandfold import Thousandfold
from ingestion.values import date_cells, dates
from ingestion.values.amounts import conversion, currencies, labels, measures, notation, numbers, units
from ingestion.values.amounts.measures import SCALES
from ingestion.values.codes import BadValue
from ingestion.values.text import MAX_LENGTH

# A number's spelling is all in its shape, and a column has few shapes however many rows it has.
_SHAPE = str.maketrans("23456789", "11111111")
_EITHER_ORDER = re.compile(r"^[^\S\n]*(\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d))(?!\d)", re.ASCII | re.MULTILINE)
_ROWS_COMPARED = 100
_SPELLINGS_KEPT = 1000
_TIME_FIELDS = ("tradedAtUtc", "deliveryDate", "sourceVersion")
_SCALES = SCALES | {"quantityMinMt": "unit", "quantityMaxMt": "unit", "amountUsd": "currency"}


class Survey:
    """A column settles its ambiguous cells when all its other cells agree. It never borrows from another column."""

    def __init__(self, layout: Layout, reading: Reading) -> None:
        self._layout, self._source = layout, reading.source
        columns, dialect, sheet = layout.header.columns, reading.dialect, layout.sheet
        self.surroundings = Surroundings(sheet, layout.header.titles)
        self.converted_dates = ConvertedDates(partial(date_cells.day, day_zero=sheet.day_zero), bool(sheet.name))
        self.thousandfold = Thousandfold(layout)
        self.last_trade = 0
        """The number of the last row that names a ship."""
        self._last_rows: list[Row] = []
        self.widths: Counter[int] = Counter()
        self._marks = {field: _Marks() for field in _SCALES if field in columns}
        self._has_mark = bool(dialect.decimal)
        self._orders = {field: _Orders() for field in _TIME_FIELDS if field in columns and not dialect.date_order}

    def add(self, numbered: list[tuple[int, Row]]) -> None:
        rows = [row for _, row in numbered]
        self._last_rows = self._last_rows[-_ROWS_COMPARED:] + rows[-_ROWS_COMPARED:]
        for (number, row), ship in zip(numbered, self._column(rows, "vesselImo"), strict=True):
            if number > self._layout.header_rows.start and ship[-1:].isdigit():
                self.last_trade = number
            elif reason := self._layout.doubt(row, number):
                self.surroundings.passed(reason, number, row)
        self.widths.update(map(len, rows))
        self.surroundings.met(rows)
        self.thousandfold.add(self._column(rows, "quantityMt"), self._column(rows, "unit"))
        self.converted_dates.add(self._column(rows, self._layout.header.date_target))
        for field, marks in self._marks.items():
            default = self._source.defaults.get(_SCALES[field], "")
            name = self._layout.header.names[self._layout.header.columns[field][0]]
            spellings = set(zip(_shapes(self._column(rows, field)), self._column(rows, _SCALES[field]), strict=True))
            for shape, unit in marks.unseen(spellings):
                for written in _amounts_in(shape) if self._source.document else [shape]:
                    number, label = labels.split(written.replace("m1", "m3").replace("M1", "M3"))
                    with suppress(BadValue):
                        is_unscaled = field in SCALES and _is_unscaled(field, label, name, unit.strip() or default)
                        marks.add(numbers.readings(number, None), is_unscaled)
        for field, orders in self._orders.items():
            orders.add(_EITHER_ORDER.findall("\n".join(self._column(rows, field))))

    def settled(self) -> dict[str, str]:
        """By field, the mark or the order, where some cell needs it."""
        columns: dict[str, _Marks | _Orders] = {**({} if self._has_mark else self._marks), **self._orders}
        return {field: verdict for field, column in columns.items() if (verdict := column.verdict())}

    def is_whole(self, last: Row) -> bool:
        """Whether the last row's last cell is no shorter than those above it, or is one of them and begins no other."""
        cell, index = last[-1], len(last) - 1
        above = {row[index] for row in self._last_rows[:-1] if index < len(row)}
        if not above:
            return date_cells.is_whole(cell)
        is_longest = len(cell) >= max(map(len, above))
        return is_longest or (bool(cell) and {other for other in above if other.startswith(cell)} == {cell})

    def _column(self, rows: list[Row], target: str) -> list[str]:
        match self._layout.header.columns.get(target, []):
            case []:
                return [""] * len(rows)
            case [index]:
                return [row[index] if index < len(row) else "" for row in rows]
        return [self._layout.cell(row, target) for row in rows]


def _amounts_in(cell: str) -> Iterable[str]:
    """A document may write a range, or a negative amount in brackets."""
    return notation.ends(cell) or [notation.unsigned(cell)[0]]


def _shapes(cells: list[str]) -> list[str]:
    """Gives each cell's shape. A workbook's number has no spelling, and gets a blank."""
    texts = cells if set(map(type, cells)) == {str} else ["" if isinstance(cell, Number) else cell for cell in cells]
    shapes = "\n".join(texts).translate(_SHAPE).split("\n")
    return shapes if len(shapes) == len(texts) else [text.translate(_SHAPE) for text in texts]


def _is_unscaled(field: str, label: labels.Label, name: str, scale: str) -> bool:
    """Whether an amount is in tonnes or in dollars."""
    stated = None if measures.is_final(field, name) else scale or None
    if field == "quantityMt":
        return measures.unit(label, name, stated) == units.TONNES
    return measures.currency(label, name, stated) == currencies.USD


class _Marks:
    def __init__(self) -> None:
        self._shown: set[str] = set()
        self._is_needed = False
        self._seen: set[tuple[str, str]] = set()

    def unseen(self, spellings: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """Leaves out those that an earlier call has given, as far as they are remembered."""
        new = spellings - self._seen
        if len(self._seen) < _SPELLINGS_KEPT:
            self._seen.update(each for each in new if sum(map(len, each)) <= MAX_LENGTH)
        return new

    def add(self, readings: dict[str, Decimal], is_unscaled: bool) -> None:
        """850.500 shows its mark if it is tonnes, since no one buys 850,500 of them. In kg it shows nothing."""
        (mark, _), *as_thousands = readings.items()
        if as_thousands and (not is_unscaled or conversion.is_believable(as_thousands[0][1])):
            self._is_needed = True
        elif mark:
            self._shown.add(mark)

    def verdict(self) -> str | None:
        return min(self._shown) if self._is_needed and len(self._shown) == 1 else None


class _Orders:
    def __init__(self) -> None:
        self._possible = {"dmy", "mdy", "ymd"}
        self._is_needed = False
        self._firsts: set[int] = set()
        self._lasts: set[int] = set()

    def add(self, written: Iterable[str]) -> None:
        for text in set(written):
            if days := dates.readings(text):
                self._possible &= days.keys()
                self._is_needed |= len(set(days.values())) > 1
                first, _, last = re.split("[-/]", text)
                self._firsts.add(int(first))
                self._lasts.add(int(last))

    def verdict(self) -> str | None:
        possible = self._possible
        # 01/08/26 and 13/08/26 could have the year first, but would then be twelve years apart on the same day.
        if len(self._firsts) > len(self._lasts) and min(self._firsts) < min(self._lasts):
            possible = possible - {"ymd"}
        return min(possible) if self._is_needed and possible in ({"dmy"}, {"mdy"}) else None
