"""Rows whose cells cannot be under the right titles."""

import re
from collections import Counter

from bunkerflow.contract.problems import Problem
from ingestion.channels.files.tables.header import Header
from ingestion.channels.files.tables.sheet import Row, UnendedRow
from ingestion.values import names
from ingestion.values.text import is_blank

# 1,250 before a price, once its comma has been taken for a separator.
_SPLIT_QUANTITY = re.compile(r"(1\d|[1-9])\n(\d{3}(?:\.\d+)?)\n(\d+(?:\.\d+)?)")
_SHORT = 'If only blank cells at the end of a row are ever left out, set short_rows = "pad" for the source.'


class RowLengths:
    def __init__(self, header: Header, widths: Counter[int], pads: bool) -> None:
        """`widths` counts the table's rows by their number of cells."""
        self._titles, self._pads = len(header.names), pads
        self._usual = max(widths, key=lambda width: (widths[width], width), default=0)
        named = max(index for index, name in enumerate(header.names) if name) + 1
        # Rows that all stop at one column agree with each other. A single row has only the header to agree with.
        self._least = min(named, max(widths)) if widths.total() > 1 else named
        self._all_fit = widths.keys() <= {self._titles}

        # An unquoted separator moves the last cell along. If that cell is blank, only the row's length tells.
        needed = {index for field in names.REQUIRED for index in header.columns.get(field, ())}
        self._spill = named - 1 if named - 1 not in needed and self._usual <= self._titles else named
        self._quantity = header.columns.get("quantityMt", [named])[0]
        self._shortest = min([self._titles, *widths])

    def problem(self, row: Row) -> Problem | None:
        if self._all_fit:
            return None
        if len(row) > self._titles and not all(map(is_blank, row[self._spill :])):
            cause = f"the header {self._titles:,}. A value that holds the separator must be in quotation marks."
        elif len(row) > self._shortest and _is_split(row[self._quantity :][:3]):
            cause = "its quantity seems to be split at a comma. A value that holds one must be in quotation marks."
        elif isinstance(row, UnendedRow) and len(row) < self._least:
            cause = f"the header {self._titles:,}. The file seems to have been cut off in the middle of it."
        elif not self._pads and len(row) < self._least:
            cause = f"the header {self._titles:,}, so its values may be under the wrong titles. {_SHORT}"
        elif not self._pads and len(row) < self._usual and not row[-1]:
            cause = f"most others {self._usual:,}, so its values may be under the wrong titles. {_SHORT}"
        else:
            return None
        return Problem("", "invalid_row", f"The row has {len(row):,} cells, and {cause}")


def _is_split(cells: Row) -> bool:
    """A small quantity, its price and their product look much the same."""
    parts = _SPLIT_QUANTITY.fullmatch("\n".join(cells))
    return parts is not None and abs(float(parts[1]) * float(parts[2]) - float(parts[3])) >= 1
