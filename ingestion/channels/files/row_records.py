"""Turns a table's rows into records, and undoes or refuses what a spreadsheet has done to their cells."""

import re
from datetime import time, timedelta
from decimal import Decimal

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.amount_cells import SCALES, bare
from ingestion.channels.files.layout import Layout
from ingestion.channels.files.reading import Reading
from ingestion.channels.files.sheet import BrokenRow, Money, Row, UnendedRow
from ingestion.channels.files.survey import Survey
from ingestion.pipeline import identity, names
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.records import Mark, RawRecord
from ingestion.pipeline.text import is_blank

_DAY_NUMBER = re.compile(r" *([3-7]\d{4}(?:[.,]\d{1,20})?) *", re.ASCII)
_GROUPED_IMO = re.compile(r" *\d([,.' \xa0\u202f\u2019])\d{3}\1\d{3} *", re.ASCII)
_ROUNDED_ID = re.compile(r" *\d(?:[.,]\d+)?[Ee]\+\d\d *", re.ASCII)
_SHEET_ERROR = re.compile(r"#(?:ERROR!|N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#{2,})")
_IDS = ("sourceRecordId", "tradeReference")
_FREE_TEXT = ("tradeReference", "counterparty", "currency", "status")
_SECONDS_A_DAY = 86_400


class RowRecords:
    def __init__(self, layout: Layout, reading: Reading, survey: Survey) -> None:
        header, sheet = layout.header, layout.sheet
        self._layout, self._reading, self._dialect = layout, reading, reading.own_dialect(survey.settled())
        self._labelled = [(field, header.names[index]) for field in survey.labelled for index in header.columns[field]]
        self._stream = f"{reading.stream} {sheet.name}" if sheet.name else reading.stream
        self._suffix = reading.origin(sheet.place(0)).removeprefix("row 0")
        self._names = header.names
        self._unnamed = [index for index, name in enumerate(header.names) if not name]
        self._dates = [header.names[index] for index in header.columns.get("tradedAtUtc", ())]
        self._vessels = [header.names[index] for index in header.columns.get("vesselImo", ())]
        self._reads_money = bool(sheet.name) and "currency" not in reading.source.defaults

        # An unquoted separator moves the last cell along. If that cell is blank, only the row's length tells.
        self._spill = max(index for index, name in enumerate(header.names) if name) + 1
        self._least_unended = min(self._spill, survey.usual_width)
        needed = {index for field in names.REQUIRED for index in header.columns.get(field, ())}
        if self._spill - 1 not in needed and survey.usual_width <= len(header.names):
            self._spill -= 1

    def of(self, row: Row, number: int) -> RawRecord:
        source, origin, mark = self._reading.source_name, f"row {number}{self._suffix}", Mark(self._stream, number)
        if isinstance(row, BrokenRow):
            raw = row[0].encode("utf-8", "surrogateescape")
            return RawRecord(source, None, raw, origin, problems=[row.problem], mark=mark)
        if len(row) != len(self._names):
            if problem := self._misfit(row):
                return RawRecord(source, None, jsontext.dumps(row), origin, problems=[problem], mark=mark)
            row = row + [""] * (len(self._names) - len(row))

        fields = dict(zip(self._names, row, strict=False))
        if self._unnamed:
            del fields[""]
            fields |= {f"(column {index + 1})": row[index] for index in self._unnamed if not is_blank(row[index])}
        raw = jsontext.dumps(fields)
        if (b"#" in raw or b"+" in raw) and (problems := self._spoilt(row)):
            return RawRecord(source, None, raw, origin, self._record_id(row, problems), problems, mark, self._dialect)
        self._restore(fields, row)
        return RawRecord(source, fields, raw, origin, mark=mark, dialect=self._dialect)

    def _restore(self, fields: dict[str, str], row: Row) -> None:
        """What the cells mean, where a spreadsheet's way of showing them hides it. The raw record keeps the cells."""
        for field, name in self._labelled:
            scale = self._layout.cell(row, SCALES[field]) or self._reading.source.defaults.get(SCALES[field], "")
            fields[name] = bare(field, fields[name], scale)
        for name in self._dates:
            if days := _DAY_NUMBER.fullmatch(fields[name]):
                fields[name] = self._date(days[1])
        for name in self._vessels:
            if grouped := _GROUPED_IMO.fullmatch(fields[name]):
                fields[name] = fields[name].replace(grouped[1], "")
        if self._reads_money:
            price = self._layout.cell(row, "priceUsdPerMt")
            if isinstance(price, Money) and not self._layout.cell(row, "currency"):
                fields["currency"] = price.currency

    def _misfit(self, row: Row) -> Problem | None:
        if len(row) > len(self._names) and not all(map(is_blank, row[self._spill :])):
            cause = "A value that holds the separator must be in quotation marks."
        elif isinstance(row, UnendedRow) and len(row) < self._least_unended:
            cause = "The file seems to have been cut off in the middle of it."
        else:
            return None
        return Problem(
            "", "invalid_row", f"The row has {len(row):,} cells, and the header {len(self._names):,}. {cause}"
        )

    def _spoilt(self, row: Row) -> list[Problem]:
        """Values that would pass as text, although the spreadsheet has lost what they were."""
        problems = []
        for target in dict.fromkeys([*self._layout.header.id_targets, *_FREE_TEXT]):
            cell = self._layout.cell(row, target)
            field = target if target in names.FIELDS else "sourceRecordId"
            if _SHEET_ERROR.fullmatch(cell.strip()):
                problems.append(Problem(field, "invalid_cell", f"The cell holds a spreadsheet's error, {quote(cell)}."))
            elif field in _IDS and _ROUNDED_ID.fullmatch(cell):
                message = f"A spreadsheet has rounded this id to {quote(cell)}. Format the column as text."
                problems.append(Problem(field, "invalid_cell", message))
        return problems

    def _record_id(self, row: Row, problems: list[Problem]) -> str | None:
        """With its id, a spoilt row's dead letter is closed when a corrected copy comes."""
        source = self._reading.source
        parts = [self._layout.cell(row, target) for target in self._layout.header.id_targets]
        if any(problem.field in _IDS for problem in problems):
            return None
        try:
            return identity.composite_id(source.id, parts) if source.id else identity.record_id(parts[0] or parts[1])
        except BadValue:
            return None

    def _date(self, days: str) -> str:
        """A date whose cell has lost its format, such as 46235."""
        seconds = round(Decimal(days.replace(",", ".")) * _SECONDS_A_DAY)
        moment = self._layout.sheet.day_zero + timedelta(seconds=seconds)
        return moment.date().isoformat() if moment.time() == time() else moment.isoformat()
