"""Finds the quantities that their own column suggests are out by a thousand."""

import re
from collections.abc import Iterable
from contextlib import suppress

from bunkerflow.contract.jsontext import Number
from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import Row
from ingestion.channels.files.tables.spoilt_cells import spoilt
from ingestion.values.amounts import measures, numbers, units
from ingestion.values.codes import BadValue

_FRACTION = re.compile(r"\d,\d\d?$")
_LARGE_STEM, _SMALL_STEM = 5_000, 20
"""In tonnes. Beyond either, a thousandth or a thousand times as much is the more usual quantity."""


class Thousandfold:
    """A unit may have been written only in the first row, or a spreadsheet may have made 1.25 of 1.250."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._units: set[str | None] = set()
        self._lacks_unit = self._has_numbers = self._has_written_fractions = False

    def add(self, quantities: Iterable[str], unit_cells: Iterable[str]) -> None:
        for cell in set(map(str.strip, unit_cells)):
            self._lacks_unit |= not cell
            self._units |= {units.unit_of(cell)} if cell else set()
        for cell in quantities if self._layout.sheet.name else ():
            self._has_numbers |= isinstance(cell, Number)
            self._has_written_fractions |= not isinstance(cell, Number) and bool(_FRACTION.search(cell))

    def __bool__(self) -> bool:
        """Whether any row may have a problem."""
        return self._is_in_kilograms or (self._has_numbers and self._has_written_fractions)

    @property
    def _is_in_kilograms(self) -> bool:
        return self._lacks_unit and self._units == {units.KILOGRAMS}

    def problems(self, row: Row) -> list[Problem]:
        layout = self._layout
        if not self or (index := layout.place(row, "quantityMt")) is None or layout.cancels(row):
            return []
        cell, is_final = row[index], measures.is_final("quantityMt", layout.header.names[index])
        with suppress(BadValue):
            quantity = max(numbers.readings(cell, None).values())
            if self._is_in_kilograms and quantity >= _LARGE_STEM and not (is_final or layout.cell(row, "unit")):
                return [
                    spoilt("unit", f"The quantity {quote(cell)} has no unit, and all others are in kg. Give it one.")
                ]
            if self._has_written_fractions and isinstance(cell, Number) and 0 < quantity < _SMALL_STEM:
                message = (
                    f"A spreadsheet has turned only some of this column into numbers, and may have made {quote(cell)} "
                    "of a thousand times as much. Import the original file, or enter the quantities again."
                )
                return [spoilt("quantityMt", message)]
        return []
