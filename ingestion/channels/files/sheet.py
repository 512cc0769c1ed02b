"""Rows of cells: what CSV and workbooks have in common."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from datetime import datetime

from bunkerflow.contract.jsontext import Number
from bunkerflow.contract.problems import Problem

Row = list[str]
"""A workbook's numeric cells are `Number`s, and its dates are in ISO 8601."""

DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001  # a workbook's times have no zone


class BrokenRow(list[str]):
    """A line that cannot be split into cells. It holds the line as its only one."""

    def __init__(self, line: str, problem: Problem) -> None:
        super().__init__([line])
        self.problem = problem


class UnendedRow(list[str]):
    """A last line without a line end. If it is also short, the file has been cut off."""


class Money(Number):
    """A numeric cell whose format shows a currency other than dollars."""

    __slots__ = ("currency",)
    currency: str


@dataclass(frozen=True)
class Sheet:
    rows: Callable[[], Generator[Row, None, None]]
    """From row 1, blank ones included."""
    name: str = ""
    """Blank for CSV."""
    day_zero: datetime = DAY_ZERO
    """What a date that is shown as a plain number counts from."""

    def place(self, number: int) -> str:
        return f"row {number} in sheet {self.name}" if self.name else f"row {number}"
