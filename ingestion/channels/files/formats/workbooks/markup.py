"""What a sheet shows and the workbook parser drops: number formats, strike-through, errors and merged cells."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Protocol

from ingestion.channels.files.reading import MAX_UNPACKED_BYTES, FileRefused
from ingestion.channels.files.tables.sheet import PLAIN, UNSAVED, Look

MOST_CELLS = MAX_UNPACKED_BYTES // 32
"""The parser lays a sheet out as one rectangle, at 32 bytes a cell."""


@dataclass
class Markup:
    """Of one sheet. Rows and columns count from 0."""

    looks: dict[int, dict[int, Look]] = field(default_factory=dict)
    merged: dict[int, dict[int, int]] = field(default_factory=dict)
    """By row and column, the last row that the cell is merged with."""
    height: int = 0
    width: int = 0
    _zeros: list[tuple[int, int]] = field(default_factory=list)
    _is_calculated: bool = False

    def cell(self, row: int, column: int, look: Look) -> None:
        """Notes a cell that is not empty."""
        if row >= self.height:
            self.height = row + 1
        if column >= self.width:
            self.width = column + 1
        if look is not PLAIN:
            self.looks.setdefault(row, {})[column] = look

    def formula(self, row: int, column: int, is_zero: bool) -> None:
        """Notes a formula that has a saved result."""
        if is_zero:
            self._zeros.append((row, column))
        else:
            self._is_calculated = True

    def merge(self, top: int, bottom: int, left: int) -> None:
        if bottom > top:
            self.merged.setdefault(top, {})[left] = bottom

    def finished(self) -> "Markup":
        """Programs that write formulas and cannot calculate them save each as 0."""
        for row, column in () if self._is_calculated else self._zeros:
            self.cell(row, column, replace(self.looks.get(row, {}).get(column, PLAIN), stand_in=UNSAVED))
        return self


class Format(Protocol):
    day_zero: datetime

    def markup(self, sheet: str) -> Markup: ...


def too_large(sheet: str, height: int, width: int) -> FileRefused:
    return FileRefused(
        "workbook_too_large",
        f"{sheet} spans {height:,} rows and {width:,} columns, which unpack to more than the limit of 1 GiB. "
        "Delete its stray cells, or save it as CSV.",
    )
