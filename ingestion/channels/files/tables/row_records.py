"""Turns a table's rows into records, and undoes or refuses what a spreadsheet has done to their cells."""

import re

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.reading import Reading
from ingestion.channels.files.tables import amount_labels, date_cells, spoilt_cells
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.row_lengths import RowLengths
from ingestion.channels.files.tables.sheet import BrokenRow, Row, UnendedRow
from ingestion.channels.files.tables.survey import Survey
from ingestion.pipeline.records import Offset, RawRecord
from ingestion.values import identity
from ingestion.values.codes import BadValue
from ingestion.values.text import is_blank

_GROUPED_IMO = re.compile(r" *\d([,.' \xa0\u202f\u2019])\d{3}\1\d{3} *", re.ASCII)


class RowRecords:
    def __init__(self, layout: Layout, reading: Reading, survey: Survey) -> None:
        header, sheet = layout.header, layout.sheet
        self._layout, self._reading, self._survey = layout, reading, survey
        self._dialect = reading.own_dialect(survey.settled())
        self._stream = f"{reading.stream} {sheet.name}" if sheet.name else reading.stream
        self._suffix = reading.origin(sheet.place(0)).removeprefix("row 0")
        self._names = header.names
        self._unnamed = [index for index, name in enumerate(header.names) if not name]
        self._dates = [header.names[index] for index in header.columns.get("tradedAtUtc", ())]
        self._vessels = [header.names[index] for index in header.columns.get("vesselImo", ())]
        self._lengths = RowLengths(header, survey.widths, reading.source.short_rows == "pad")
        self._remarks = survey.surroundings.fields(survey.last_trade)
        self._doubtful_days = survey.converted_dates.doubtful()
        self._is_plain = not (layout.units or self._doubtful_days or sheet.is_hidden)

    def of(self, row: Row, number: int) -> RawRecord:
        source, origin, mark = self._reading.source_name, f"row {number}{self._suffix}", Offset(self._stream, number)
        if isinstance(row, BrokenRow):
            raw = row[0].encode("utf-8", "surrogateescape")
            return RawRecord(source, None, raw, origin, problems=[row.problem], mark=mark)
        if not self._lengths.all_fit:
            if problem := self._lengths.problem(row):
                record_id = self._record_id(row, []) if isinstance(row, UnendedRow) else None
                return RawRecord(source, None, jsontext.dumps(row), origin, record_id, [problem], mark)
            row += [""] * (len(self._names) - len(row))

        fields = dict(zip(self._names, row, strict=False))
        if self._unnamed:
            del fields[""]
            fields |= {f"(column {index + 1})": row[index] for index in self._unnamed if not is_blank(row[index])}
        if self._remarks:
            fields |= {name: remark for first, name, remark in self._remarks if number > first}
        raw = jsontext.dumps(fields)
        if type(row) is not list or not self._is_plain or b"#" in raw or b"+" in raw or b"Err:" in raw:
            remarks, problems = self._judge(row)
            if remarks:
                raw = jsontext.dumps(fields := fields | remarks)
            if problems:
                record_id = self._record_id(row, problems)
                return RawRecord(source, None, raw, origin, record_id, problems, mark, self._dialect)
        self._restore(fields)
        return RawRecord(source, fields, raw, origin, mark=mark, dialect=self._dialect)

    def _judge(self, row: Row) -> tuple[dict[str, str], list[Problem]]:
        layout = self._layout
        remarks, problems = amount_labels.judge(layout, self._reading.source, row)
        problems += spoilt_cells.problems(layout, row, self._doubtful_days)
        if layout.sheet.is_hidden:
            message = f"Sheet {quote(layout.sheet.name)} is hidden. If its trades count, import it by name with sheet."
            problems = [Problem("", "hidden_sheet", message)]
        elif isinstance(row, UnendedRow) and self._reading.may_be_unfinished and not self._survey.is_whole(row):
            message = (
                "The file ends without a line end, and this row's last value may be cut off. "
                "If the file is whole, import it by command or by upload."
            )
            problems = [Problem("", "invalid_row", message)]
        return remarks, problems

    def _restore(self, fields: dict[str, str]) -> None:
        """What the cells mean, where a spreadsheet's way of showing them hides it. The raw record keeps the cells."""
        for name in self._dates:
            fields[name] = date_cells.restored(fields[name], self._layout.sheet.day_zero)
        for name in self._vessels:
            if grouped := _GROUPED_IMO.fullmatch(fields[name]):
                fields[name] = fields[name].replace(grouped[1], "")

    def _record_id(self, row: Row, problems: list[Problem]) -> str | None:
        """With its id, a spoilt row's dead letter is closed when a corrected copy comes."""
        source = self._reading.source
        parts = [self._layout.cell(row, target) for target in self._layout.header.id_targets]
        if any(problem.field in spoilt_cells.IDS for problem in problems):
            return None
        try:
            return identity.composite_id(source.id, parts) if source.id else identity.record_id(parts[0] or parts[1])
        except BadValue:
            return None
