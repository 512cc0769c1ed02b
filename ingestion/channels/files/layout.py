"""Tells a table's trades from its titles, totals and notes. A row that might be a trade is never skipped."""

import re
import sys

from bunkerflow.contract.problems import quote
from ingestion.channels.files.amount_cells import is_unscaled
from ingestion.channels.files.header import Header
from ingestion.channels.files.reading import FileRefused
from ingestion.channels.files.sheet import BrokenRow, Row, Sheet
from ingestion.config.source import Source
from ingestion.pipeline.names import name_key
from ingestion.pipeline.text import is_blank

_TOTAL_WORDS = r"(?:grand |sub-? ?)?tota(?:ls?|al|lt|le)|sum(?:me|ma)?|i alt|gesamt(?:summe)?|average|合计|合計|итого"
_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})(?:[ :].*)?|.* (?:{_TOTAL_WORDS}):?", re.IGNORECASE)
_IMO = re.compile(r"(?<![\d.])\d{7}(?!\d)")
_DIGIT = re.compile(r"\d")
_UNIT = re.compile(r"\D*(?:m3\D*)?", re.IGNORECASE)
_ANNOTATION = re.compile(r"\W*|[(\[].*[)\]]")
_DOLLARS_A_TONNE = re.compile(r"(?:usd?)?(?:(?:per)?(?:mt|t|tonne))?")
_TELLING = ("vesselImo", "tradedAtUtc")
_DESCRIPTIVE = ("port", "product", "counterparty")
_FEW_CELLS = 3
_LONGEST_NOTE = 1000


class Layout:
    def __init__(self, sheet: Sheet, header: Header, header_row: int, source: Source) -> None:
        self.sheet, self.header, self.header_row = sheet, header, header_row
        self._source = source
        self._mapped = {index for indexes in header.columns.values() for index in indexes}
        self._ids = {index for target in header.id_targets for index in header.columns.get(target, ())}
        self._vessel, self._date = (header.columns.get(field, [sys.maxsize])[0] for field in _TELLING)
        self._last_telling = max(self._vessel, self._date)

    def cell(self, row: Row, target: str) -> str:
        """The first of the target's cells that is not blank, or ""."""
        for index in self.header.columns.get(target, ()):
            if index < len(row) and not is_blank(row[index]):
                return row[index]
        return ""

    def reason_to_skip(self, row: Row, number: int) -> str | None:
        """None for a record. Raises `FileRefused` for a row that changes what the rows below it mean."""
        if len(row) > self._last_telling and row[self._vessel][-1:].isdigit() and row[self._date][:1].isdigit():
            return None  # nearly every row leaves here
        filled = {index: cell.strip() for index, cell in enumerate(row) if any(map(str.isalnum, cell))}
        if not filled:
            return "blank"
        if number < self.header_row:
            has_imo = any(map(_IMO.search, filled.values()))
            return None if len(filled) > _FEW_CELLS and has_imo else "above the header"
        if isinstance(row, BrokenRow):
            return None
        if self._is_header(row, number):
            return "repeated header"
        if self._is_total(row, filled):
            return "total"
        if number == self.header_row + 1 and self._is_units(row, number):
            return "units"
        return "note" if self._is_note(filled) else None

    def _is_header(self, row: Row, number: int) -> bool:
        if _DIGIT.search(self.cell(row, "vesselImo")) and _DIGIT.search(self.cell(row, "quantityMt")):
            return False
        other = Header(row, self._source)
        if other.columns == self.header.columns:
            return True
        if len(other.missing) > len(self.header.missing):
            return False
        message = f"Another table, with other columns, starts at {self.sheet.place(number)}. Give it its own sheet."
        raise FileRefused("second_table", message)

    def _is_total(self, row: Row, filled: dict[int, str]) -> bool:
        """Total is also a supplier, and could be a deal's reference. But a sum has no date, and few other words."""
        place, label = next(((index, cell) for index, cell in filled.items() if not _is_amount(cell)), (0, ""))
        if len(label) > _LONGEST_NOTE or not _TOTAL.fullmatch(label):
            return False
        rest = ["" if index == place else cell for index, cell in enumerate(row)]
        described = sum(bool(self.cell(rest, field)) for field in _DESCRIPTIVE)
        has_id = any(index in self._ids for index in filled if index < place)
        is_dated = self.cell(rest, "tradedAtUtc") or self.cell(rest, "status")
        has_ship = (described or place not in self._ids) and _IMO.search(self.cell(rest, "vesselImo"))
        return not (is_dated or has_id or has_ship or described > 1)

    def _is_units(self, row: Row, number: int) -> bool:
        # A title that is merged over both rows shows in both.
        row = ["" if cell.strip() == title else cell for cell, title in zip(row, self.header.titles, strict=False)]
        quantity, price = self.cell(row, "quantityMt"), self.cell(row, "priceUsdPerMt")
        if not (quantity or price) or any(len(cell) > 20 or not _UNIT.fullmatch(cell) for cell in row):
            return False
        if not all(_ANNOTATION.fullmatch(self.cell(row, field).strip()) for field in _DESCRIPTIVE):
            return False
        stated = {"unit": (quantity, _is_tonnes(quantity)), "currency": (price, _is_dollars_a_tonne(price))}
        for field, (cell, is_usual) in stated.items():
            if not is_usual and field not in self.header.columns and field not in self._source.defaults:
                raise FileRefused(
                    "unsupported_unit",
                    f"The units in {self.sheet.place(number)} say {quote(cell)}, but amounts are read as tonnes and "
                    f"dollars a tonne. Add a {field} column, or set {field} in the source's defaults.",
                )
        return True

    def _is_note(self, filled: dict[int, str]) -> bool:
        texts = list(filled.values())
        if len(texts) > _FEW_CELLS or any(_IMO.search(text) or len(text) > _LONGEST_NOTE for text in texts):
            return False
        if not self._mapped & filled.keys():
            return True
        # One cell may hold a whole trade that was written with another separator.
        if any(text.count(mark) > _FEW_CELLS for text in texts for mark in ",;\t|"):
            return False
        first, words = texts[0], len(texts[0].split())
        if first.endswith(":"):
            return len(texts) <= 2
        if len(texts) > 1:
            return False
        if _DIGIT.search(first):
            return words > 2
        return words > 1 or not self._ids & filled.keys()


def _is_amount(cell: str) -> bool:
    return not any(map(str.isalpha, cell))


def _is_tonnes(unit: str) -> bool:
    return is_unscaled("quantityMt", name_key(unit))


def _is_dollars_a_tonne(unit: str) -> bool:
    return bool(_DOLLARS_A_TONNE.fullmatch(name_key(unit)))
