"""Tells a table's trades from its titles, totals and notes. A row that might be a trade is never skipped."""

import re
import sys

from ingestion.channels.files.reading import FileRefused
from ingestion.channels.files.tables import label_words, signs
from ingestion.channels.files.tables.header import Header
from ingestion.channels.files.tables.sheet import PLAIN, BrokenRow, Row, Sheet, StyledRow
from ingestion.channels.files.tables.signs import IMO
from ingestion.config.source import Source
from ingestion.values import statuses
from ingestion.values.names import CUSTOMER
from ingestion.values.text import is_blank

_TOTAL_WORDS = (
    r"(?:grand |sub-? ?|sous-? ?|eind)?tota(?:ls?|al|lt|les?|ux|is|lsum)|(?:end|zwischen|del)?sum(?:me|ma|a)?|somm[ae]"
    r"|i ?alt|(?:ins)?gesamt(?:summe|menge|betrag|ergebnis)?|toplam|razem|łącznie|ogółem|yhteensä"
    r"|average|[合总小]计|[合総總小]計|합계|итого?|всего|σύνολο"
)
_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})(?:[ :].*)?|.* (?:{_TOTAL_WORDS}):?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_ANNOTATION = re.compile(r"\W*|[(\[].*[)\]]")
_DESCRIPTIVE = ("port", "product", "counterparty", CUSTOMER)
_AMOUNTS = ("quantityMt", "priceUsdPerMt")
_THOUSANDS = re.compile(r"\b000s?\b")
_LONGEST_UNIT = 40
_FEW_CELLS = 3
_LONGEST_NOTE = 1000


class Layout:
    def __init__(
        self, sheet: Sheet, header: Header, header_rows: range, source: Source, units: dict[int, str] | None = None
    ) -> None:
        self.sheet, self.header, self.header_rows = sheet, header, header_rows
        self.header_place = sheet.place(header_rows.start)
        self.units = units or {}
        """By column, the words with its title, such as kg. A row of units adds to them once it has been passed."""
        self._source = source
        self._mapped = {index for indexes in header.columns.values() for index in indexes}
        self._ids = {index for target in header.id_targets for index in header.columns.get(target, ())}
        self._vessel, self._date = (
            header.columns.get(field, [sys.maxsize])[0] for field in ("vesselImo", header.date_target)
        )
        self._last_telling = max(self._vessel, self._date)

    def place(self, row: Row, target: str) -> int | None:
        """The first of the target's columns in which the row is not blank."""
        for index in self.header.columns.get(target, ()):
            if index < len(row) and not is_blank(row[index]):
                return index
        return None

    def cell(self, row: Row, target: str) -> str:
        return "" if (index := self.place(row, target)) is None else row[index]

    def cancels(self, row: Row) -> bool:
        source = self._source
        status = self.cell(row, "status") or source.defaults.get("status", "")
        return bool(statuses.cancels(status.strip(), source.cancelled_statuses, source.live_statuses))

    def reason_to_skip(self, row: Row, number: int) -> str | None:
        """None for a record. Raises `FileRefused` for a row that changes what the rows below it mean."""
        if isinstance(row, StyledRow) and number > self.header_rows.stop and self._is_continuation(row):
            return "merged with the row above"
        if len(row) > self._last_telling and row[self._vessel][-1:].isdigit() and row[self._date][:1].isdigit():
            return None  # nearly every row leaves here
        filled = {index: cell.strip() for index, cell in enumerate(row) if any(map(str.isalnum, cell))}
        if not filled:
            return "blank"
        if number < self.header_rows.start:
            has_imo = any(map(IMO.search, filled.values()))
            return None if len(filled) > _FEW_CELLS and has_imo else "above the header"
        if isinstance(row, BrokenRow):
            return None
        if self._is_header(row, number):
            return "repeated header"
        if self._is_total(row, filled):
            return "total"
        if number == self.header_rows.stop and (units := self._units(row)):
            self.units |= units
            return "units"
        return "note" if self._is_note(filled) else None

    def is_sum(self, row: Row) -> bool:
        """Whether a row that is skipped is labelled as a sum."""
        label = next((cell.strip() for cell in row if not _is_amount(cell)), "")[:_LONGEST_NOTE]
        return bool(_TOTAL.fullmatch(label)) and "average" not in label.casefold()

    def doubt(self, row: Row, number: int) -> str | None:
        """What else a record could be. Cancelled, alone in the column of ids, is more likely a heading."""
        if number < self.header_rows.start:
            return None if signs.could_be_trade(row) else "above the header"
        filled = [cell for cell in row if cell.strip()]
        is_prose = signs.has_only_words(filled) or (len(filled) == 1 and not IMO.search(filled[0]))
        return "note" if is_prose and not self.cell(row, "status") else None

    def _is_continuation(self, row: StyledRow) -> bool:
        """Whether all that is read of it is the row above again, as when only a trade's notes take two lines."""
        merged = [row.looks.get(index, PLAIN).is_continued for index in self._mapped if row[index]]
        return bool(merged) and all(merged)

    def _is_header(self, row: Row, number: int) -> bool:
        if _DIGIT.search(self.cell(row, "vesselImo")) and _DIGIT.search(self.cell(row, "quantityMt")):
            return False
        other = Header(row, self._source)
        if other.columns == self.header.columns:
            return True
        if len(other.missing) > len(self.header.missing) or (other.missing and not other.can_cancel):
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
        is_dated = self.cell(rest, self.header.date_target) or self.cell(rest, "status")
        has_ship = (described or place not in self._ids) and IMO.search(self.cell(rest, "vesselImo"))
        return not (is_dated or has_id or has_ship or described > 1)

    def _units(self, row: Row) -> dict[int, str]:
        """By column, if the row is the header's second line. Otherwise empty."""
        # A title that is merged over both rows shows in both.
        row = ["" if cell.strip() == title else cell for cell, title in zip(row, self.header.titles, strict=False)]
        amounts = [cell for field in _AMOUNTS if (cell := self.cell(row, field))]
        words = [_THOUSANDS.sub("", cell) for cell in row]
        if not amounts or any(len(cell) > _LONGEST_UNIT for cell in amounts) or not signs.has_only_words(words):
            return {}
        is_bare = all(_ANNOTATION.fullmatch(self.cell(row, field).strip()) for field in _DESCRIPTIVE)
        if is_bare or any(map(label_words.is_measure, amounts)):
            return {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
        return {}

    def _is_note(self, filled: dict[int, str]) -> bool:
        texts = list(filled.values())
        if len(texts) > _FEW_CELLS or any(IMO.search(text) or len(text) > _LONGEST_NOTE for text in texts):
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
