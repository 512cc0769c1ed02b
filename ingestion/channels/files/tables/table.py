"""Tables: finds each sheet's header, surveys its columns, then yields its rows as records."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice

from bunkerflow.contract.problems import quote
from ingestion.channels.files.reading import FileRefused, NoTrades, Reading, Skipped, portions
from ingestion.channels.files.tables import columns, signs, surroundings
from ingestion.channels.files.tables.find_header import best_layout
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.row_records import RowRecords
from ingestion.channels.files.tables.sheet import Row, Sheet
from ingestion.channels.files.tables.stated_totals import StatedTotals
from ingestion.channels.files.tables.survey import Survey
from ingestion.config.source import Source
from ingestion.pipeline.records import Block, RawRecord

_COLUMNS_OF_TRADES = 5
_SURVEYED_AT_ONCE = 500
_SETTINGS = {",": 'decimal = ","', ".": 'decimal = "."', "dmy": 'date_order = "dmy"', "mdy": 'date_order = "mdy"'}


def read(sheets: Iterable[Sheet], reading: Reading) -> Iterator[RawRecord | Block]:
    """Every sheet that has a usable header is read, so that no month of a workbook is missed."""
    tables, left_out = [], []
    for layout in filter(None, (best_layout(sheet, reading.source) for sheet in sheets)):
        if _is_usable(layout):
            _meet(layout, reading)
            layout.header.require_distinct(layout.header_place)
            tables.append((layout, _surveyed(layout, reading)))
        elif _may_hold_trades(layout):
            _meet(layout, reading)
            refusal = layout.header.refusal(layout.header_place)
            hint = " If its rows do not count, name the sheet to read." if layout.sheet.name else ""
            raise FileRefused(refusal.code, f"{refusal}{hint}", refusal.details)
        else:
            left_out.append(layout)
    if tables:
        reading.notes += [f"Sheet {quote(layout.sheet.name)} was left out: it has no trades." for layout in left_out]
        stated = [text for layout in left_out for text in surroundings.statements(layout.sheet)]
        for _, survey in tables:
            survey.surroundings.stated_elsewhere(stated)
        made = [_records(layout, RowRecords(layout, reading, survey), reading.skipped) for layout, survey in tables]
        return chain.from_iterable(made)
    if not left_out:
        raise NoTrades("empty_file", "The file is empty.")
    nearest = min(left_out, key=lambda layout: len(layout.header.missing))
    reading.left_out.append(partial(columns.of_table, nearest, reading.source))
    refusal = nearest.header.refusal(nearest.header_place)
    raise NoTrades(refusal.code, str(refusal), refusal.details)


def has_header(sheet: Sheet, source: Source) -> bool:
    layout = best_layout(sheet, source)
    return layout is not None and _is_usable(layout) and not layout.header.titles[0].startswith("{")


def _meet(layout: Layout, reading: Reading) -> None:
    columns.meet(reading, partial(columns.of_table, layout, reading.source))


def _is_usable(layout: Layout) -> bool:
    """A list of cancellations may do without the other columns. Its other rows are rejected for lacking them."""
    if not layout.header.missing or not layout.header.can_cancel:
        return not layout.header.missing
    with closing(_trade_rows(layout)) as rows:
        cancels = {layout.cancels(row) for _, row in rows}
    return cancels == {True} or (True in cancels and len(layout.header.columns) < _COLUMNS_OF_TRADES)


def _may_hold_trades(layout: Layout) -> bool:
    """A sheet of trades whose header is faulty, foreign or missing must not be left out like a sheet of sums."""
    header = layout.header
    if any(target in header.columns for target in header.id_targets) and (
        len(header.columns) >= _COLUMNS_OF_TRADES or signs.says_cancelled(layout.sheet.name)
    ):
        return True
    with closing(layout.sheet.rows()) as rows:
        return any(map(signs.could_be_trade, rows))


def _surveyed(layout: Layout, reading: Reading) -> Survey:
    survey, totals = Survey(layout, reading), StatedTotals(layout, reading)
    with closing(_trade_rows(layout, survey.surroundings.passed, totals.passed)) as numbered:
        while rows := list(islice(numbered, _SURVEYED_AT_ONCE)):
            survey.add(rows)
    with closing(_trade_rows(layout)) as numbered:
        reading.totals += totals.compare(numbered, survey.settled())
    reading.expected_records = (reading.expected_records or 0) + survey.widths.total()
    where = f" in sheet {quote(layout.sheet.name)}" if layout.sheet.name else ""
    for field, verdict in survey.settled().items():
        reading.notes.append(f"{field}{where} was read with {_SETTINGS[verdict]}, as its other cells show.")
    return survey


def _records(layout: Layout, records: RowRecords, skipped: Skipped) -> Iterator[RawRecord | Block]:
    numbered = _trade_rows(layout, lambda reason, number, _: skipped.add(reason, layout.sheet.place(number)))
    titles = len(",".join(layout.header.names))  # each record's raw input repeats them
    for portion in portions(numbered, lambda each: titles + len(",".join(each[1]))):
        yield from records.of_many(*zip(*portion, strict=True))


def _trade_rows(layout: Layout, *on_skip: Callable[[str, int, Row], None]) -> Generator[tuple[int, Row], None, None]:
    with closing(layout.sheet.rows()) as rows:
        for number, row in enumerate(rows, 1):
            if number in layout.header_rows:
                continue
            if reason := layout.reason_to_skip(row, number):
                for note in on_skip:
                    note(reason, number, row)
            else:
                yield number, row
