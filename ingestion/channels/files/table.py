"""Tables: finds each sheet's header, surveys its columns, then yields its rows as records."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

from bunkerflow.contract.problems import quote
from ingestion.channels.files.header import Header
from ingestion.channels.files.layout import Layout
from ingestion.channels.files.reading import FileRefused, Reading, Skipped
from ingestion.channels.files.row_records import RowRecords
from ingestion.channels.files.sheet import Row, Sheet
from ingestion.channels.files.survey import Survey
from ingestion.config.source import Source
from ingestion.pipeline import statuses
from ingestion.pipeline.records import RawRecord

_HEADER_WITHIN_ROWS = 100
_COLUMNS_OF_TRADES = 5
_SURVEYED_AT_ONCE = 500
_SETTINGS = {",": 'decimal = ","', ".": 'decimal = "."', "dmy": 'date_order = "dmy"', "mdy": 'date_order = "mdy"'}


def read(sheets: Iterable[Sheet], reading: Reading) -> Iterator[RawRecord]:
    """Every sheet that has a usable header is read, so that no month of a workbook is missed."""
    tables, nearest = [], []
    for sheet in sheets:
        layout = _best_layout(sheet, reading.source)
        if layout and _is_usable(layout, reading.source):
            layout.header.require_distinct(sheet.place(layout.header_row))
            tables.append(_records(layout, _surveyed(layout, reading), reading.skipped))
        elif layout and len(layout.header.columns) >= _COLUMNS_OF_TRADES and _has_ids(layout):
            raise layout.header.refusal(sheet.place(layout.header_row))
        elif layout:
            nearest.append((layout.header, sheet.place(layout.header_row)))
            missing = ", ".join(layout.header.missing)
            reading.notes.append(f"Sheet {quote(sheet.name)} was left out: it has no column for {missing}.")
    if tables:
        return chain.from_iterable(tables)
    if not nearest:
        raise FileRefused("empty_file", " ".join(["The file is empty.", *reading.notes]))
    header, place = min(nearest, key=lambda candidate: len(candidate[0].missing))
    raise header.refusal(place)


def has_header(sheet: Sheet, source: Source) -> bool:
    layout = _best_layout(sheet, source)
    return layout is not None and _is_usable(layout, source) and not layout.header.titles[0].startswith("{")


def _has_ids(layout: Layout) -> bool:
    """A sheet of trades that lacks a column must not be left out like a sheet of sums."""
    return any(target in layout.header.columns for target in layout.header.id_targets)


def _best_layout(sheet: Sheet, source: Source) -> Layout | None:
    """By the first row that names every needed field, or else the one that comes nearest. None for a blank sheet."""
    best: tuple[tuple[int, int], Header, int] | None = None
    with closing(sheet.rows()) as rows:
        filled = ((number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row)))
        for number, row in islice(filled, _HEADER_WITHIN_ROWS):
            header = Header(row, source)
            if header.columns and not header.missing:
                return Layout(sheet, header, number, source)
            fit = len(header.columns), min(3, sum(map(bool, header.names)))
            if best is None or fit > best[0]:
                best = fit, header, number
    return best and Layout(sheet, best[1], best[2], source)


def _is_usable(layout: Layout, source: Source) -> bool:
    """A list of cancellations may do without the other columns."""
    if not layout.header.missing or not layout.header.can_cancel:
        return not layout.header.missing
    with closing(_trade_rows(layout, Skipped())) as rows:
        words = {layout.cell(row, "status") or source.defaults.get("status", "") for _, row in rows}
    own = source.cancelled_statuses, source.live_statuses
    return bool(words) and all(statuses.cancels(word.strip(), *own) for word in words)


def _surveyed(layout: Layout, reading: Reading) -> RowRecords:
    survey = Survey(layout, reading.source, reading.dialect)
    with closing(_trade_rows(layout, Skipped())) as numbered:
        while rows := [row for _, row in islice(numbered, _SURVEYED_AT_ONCE)]:
            survey.add(rows)
    reading.expected_records = (reading.expected_records or 0) + survey.widths.total()
    settled = survey.settled()
    where = f" in sheet {quote(layout.sheet.name)}" if layout.sheet.name else ""
    for field, verdict in settled.items():
        reading.notes.append(f"{field}{where} was read with {_SETTINGS[verdict]}, as its other cells show.")
    return RowRecords(layout, reading, survey)


def _records(layout: Layout, records: RowRecords, skipped: Skipped) -> Iterator[RawRecord]:
    for number, row in _trade_rows(layout, skipped):
        yield records.of(row, number)


def _trade_rows(layout: Layout, skipped: Skipped) -> Generator[tuple[int, Row], None, None]:
    with closing(layout.sheet.rows()) as rows:
        for number, row in enumerate(rows, 1):
            if number == layout.header_row:
                continue
            if reason := layout.reason_to_skip(row, number):
                skipped.add(reason, layout.sheet.place(number))
            else:
                yield number, row
