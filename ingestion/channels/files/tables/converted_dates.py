"""Finds the dates whose day and month a spreadsheet may have swapped.

Given 03/08/2026 and 13/08/2026, an Excel that expects the month first makes 8 March of one, and leaves the other text.
"""

import re
from collections.abc import Callable, Iterable
from datetime import date

from ingestion.values import dates

_MONTHS = 12
_WRITTEN = re.compile(r"\s*(\d\d?[-/]\d\d?[-/](?:\d{4}|\d\d))(?!\d)", re.ASCII)


class ConvertedDates:
    def __init__(self, converted: Callable[[str], date | None], is_workbook: bool) -> None:
        """`converted` gives the day in a cell that is a spreadsheet's own date, or was one."""
        self._converted, self._is_workbook = converted, is_workbook
        self._days: set[date] = set()
        self._months_left_as_text: set[tuple[int, int]] = set()

    def add(self, cells: Iterable[str]) -> None:
        for cell in {cell[:10] for cell in cells}:
            if written := _WRITTEN.match(cell):
                days = [day for order, day in dates.readings(written[1]).items() if order != "ymd"]
                if len(days) == 1:
                    self._months_left_as_text.add((days[0].year, days[0].month))
            elif day := self._converted(cell):
                self._days.add(day)

    def doubtful(self) -> set[date]:
        months = self._months_left_as_text
        swappable = {day for day in self._days if day.day <= _MONTHS and day.day != day.month}
        fit_if_swapped = {day for day in swappable if (day.year, day.day) in months}
        if not months or any(day.day > _MONTHS for day in self._days):
            # Some dates were entered properly. Others may have been pasted beside them.
            return fit_if_swapped if self._is_workbook else set()
        strays = self._is_workbook and any((day.year, day.month) not in months for day in swappable)
        return swappable if fit_if_swapped or strays else set()
