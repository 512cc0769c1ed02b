"""Rows of cells: what CSV and workbooks have in common."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from datetime import datetime

from bunkerflow.contract.problems import Problem

Row = list[str]
"""A workbook's numeric cells are `Number`s, and its dates are in ISO 8601."""

DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001  # a workbook's times have no zone
DAY_ZERO_1904 = datetime(1904, 1, 1)  # noqa: DTZ001

ERROR = "#ERROR!"
"""Stands for any error value in a workbook's cell."""
UNSAVED = "#UNSAVED!"
"""Stands for the result of a formula that was never calculated."""


@dataclass(frozen=True, slots=True)
class Look:
    """What a workbook shows in a cell besides its value."""

    label: str = ""
    """The text that its number format adds, such as kg or €."""
    digits: int = 0
    """The length to which its number format pads it with zeros."""
    is_scaled: bool = False
    """Whether it is shown as a percentage, or in thousands."""
    is_struck: bool = False
    is_continued: bool = False
    """Whether it is merged with the cell above, whose value it repeats."""
    stand_in: str = ""
    """`ERROR` or `UNSAVED`, where the parser gives a blank or a zero."""


PLAIN = Look()


class BrokenRow(list[str]):
    """A line that cannot be split into cells. It holds the line as its only one."""

    def __init__(self, line: str, problem: Problem) -> None:
        super().__init__([line])
        self.problem = problem


class UnendedRow(list[str]):
    """A last line without a line end, which may have been cut off."""


class StyledRow(list[str]):
    """A workbook's row in which some cells show more than their value."""

    def __init__(self, cells: Row, looks: dict[int, Look]) -> None:
        super().__init__(cells)
        self.looks = looks


@dataclass(frozen=True)
class Sheet:
    rows: Callable[[], Generator[Row, None, None]]
    """From row 1, blank ones included."""
    name: str = ""
    """Blank for CSV."""
    day_zero: datetime = DAY_ZERO
    """What a date that is shown as a plain number counts from."""
    is_hidden: bool = False
    """Whether it is hidden, and was not asked for."""

    def place(self, number: int) -> str:
        return f"row {number} in sheet {self.name}" if self.name else f"row {number}"
