"""Turns a table's rows into records, and undoes or refuses what a spreadsheet has done to their cells."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.reading import Reading
from ingestion.channels.files.tables import amount_labels, spoilt_cells
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.row_lengths import RowLengths
from ingestion.channels.files.tables.sheet import BrokenRow, Row, UnendedRow
from ingestion.channels.files.tables.survey import Survey
from ingestion.pipeline.columns import Column
from ingestion.pipeline.parsing import runs
from ingestion.pipeline.records import MAX_RECORD_BYTES, Block, Offset, Places, RawRecord
from ingestion.values import date_cells, identity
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
        restorers: dict[str, Callable[[str], str]] = {
            "tradedAtUtc": partial(date_cells.restored, sheet.day_zero),
            "deliveryDate": partial(date_cells.restored, sheet.day_zero),
            "vesselImo": _ungrouped,
        }
        self._restorers = [
            (header.names[index], restore)
            for target, restore in restorers.items()
            for index in header.columns.get(target, ())
        ]
        """What the cells mean, where a spreadsheet's way of showing them hides it. The raw record keeps the cells."""
        self._lengths = RowLengths(header, survey.widths, reading.source.short_rows == "pad")
        self._remarks = survey.surroundings.fields(survey.last_trade)
        self._doubtful_days = survey.converted_dates.doubtful()
        self._is_plain = not (layout.units or self._doubtful_days or survey.thousandfold or sheet.is_hidden)

    def of_many(self, numbers: Sequence[int], rows: Sequence[Row]) -> Iterator[RawRecord | Block]:
        """Yields what `of` gives for each row, in order. Those in which there is nothing to judge come as blocks."""
        for is_bare, part in runs(map(self._is_bare, rows)):
            yield from self._blocks(numbers[part], rows[part]) if is_bare else map(self.of, numbers[part], rows[part])

    def of(self, number: int, row: Row) -> RawRecord:
        source, origin, offset = self._reading.source_name, self._origin(number), Offset(self._stream, number)
        if isinstance(row, BrokenRow):
            raw = row[0].encode("utf-8", "surrogateescape")
            return RawRecord(source, None, raw, origin, problems=[row.problem], offset=offset)
        if problem := self._lengths.problem(row):
            record_id = self._record_id(row, []) if isinstance(row, UnendedRow) else None
            return RawRecord(source, None, jsontext.dumps(row), origin, record_id, [problem], offset)

        fields = self._fields(number, row)
        remarks, problems = self._judge(row)
        raw = jsontext.dumps(fields := fields | remarks)
        if problems:
            return RawRecord(source, None, raw, origin, self._record_id(row, problems), problems, offset, self._dialect)
        for name, restore in self._restorers:
            fields[name] = restore(fields[name])
        return RawRecord(source, fields, raw, origin, offset=offset, dialect=self._dialect)

    def _is_bare(self, row: Row) -> bool:
        """Whether it has a fitting length, and nothing but the text of its cells can be wrong with it."""
        return self._is_plain and type(row) is list and not self._lengths.problem(row)

    def _blocks(self, numbers: Sequence[int], rows: Sequence[Row]) -> Iterator[RawRecord | Block]:
        fields = list(map(self._fields, numbers, rows))
        raws = list(map(jsontext.dumps, fields))
        shapes = list(map(tuple, fields)) if self._unnamed or self._remarks else [tuple(fields[0])] * len(rows)
        too_large = (place for place, raw in enumerate(raws) if len(raw) > MAX_RECORD_BYTES)
        for place in (*too_large, *spoilt_cells.suspects(self._layout, list(zip(*rows, strict=False)))):
            shapes[place] = ()
        for names, part in runs(shapes):
            if names:
                yield self._block(numbers[part], fields[part], raws[part])
            else:
                yield from map(self.of, numbers[part], rows[part])

    def _block(self, numbers: Sequence[int], fields: list[dict[str, str]], raws: list[bytes]) -> Block:
        cells = zip(*map(dict.values, fields), strict=True)
        columns: dict[str, Sequence[str]] = dict(zip(fields[0], cells, strict=True))
        for name, restore in self._restorers:
            columns[name] = list(map(restore, columns[name]))
        places = Places.in_file(self._stream, numbers, ("row ", self._suffix))
        converted = {name: Column(cells) for name, cells in columns.items()}
        return Block(self._reading.source_name, converted, pa.array(raws, pa.binary()), places, self._dialect)

    def _origin(self, number: int) -> str:
        return f"row {number}{self._suffix}"

    def _fields(self, number: int, row: Row) -> dict[str, str]:
        """Gives the cells by name, with what the table says of the row. A short row is padded in place."""
        if len(row) < len(self._names):
            row += [""] * (len(self._names) - len(row))
        fields = dict(zip(self._names, row))  # noqa: B905  # the keyword is slow, and a row may be longer
        if self._unnamed:
            del fields[""]
            fields |= {f"(column {index + 1})": row[index] for index in self._unnamed if not is_blank(row[index])}
        if self._remarks:
            fields |= {name: remark for first, name, remark in self._remarks if number > first}
        return fields

    def _judge(self, row: Row) -> tuple[dict[str, str], list[Problem]]:
        layout = self._layout
        remarks, problems = amount_labels.judge(layout, self._reading.source, row)
        problems += spoilt_cells.problems(layout, row, self._doubtful_days) + self._survey.thousandfold.problems(row)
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


def _ungrouped(imo: str) -> str:
    return imo.replace(grouped[1], "") if (grouped := _GROUPED_IMO.fullmatch(imo)) else imo
