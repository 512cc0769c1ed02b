"""A table as a file to download: CSV, or a workbook with number and date cells. In both, text stays text."""

import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import xlsxwriter
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

FORMATS = ("csv", "csv-semicolon", "xlsx")
WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_ROWS_PER_CHUNK = 2000
_ROWS_PER_SHEET = 1_048_576 - 1
# Where a spreadsheet splits at semicolons or tabs, it ignores our quotes, and a cell can begin inside a text.
_BEFORE_A_FORMULA = re.compile(r'^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+@-])')
# Without it, Excel reads a CSV in the system's code page.
_BYTE_ORDER_MARK = "\ufeff"
_LEAST_WIDTH = 19  # of a time, which a narrower column would show as ####

Cell = str | int | Decimal | date | None


class Table(NamedTuple):
    name: str
    """Of its sheet, or its file."""
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def response(table: Table, format: str) -> StreamingHttpResponse:
    return (
        workbook(table.name, [table])
        if format == "xlsx"
        else _csv_file(table, ";" if format == "csv-semicolon" else ",")
    )


def _csv_file(table: Table, delimiter: str) -> StreamingHttpResponse:
    chunks = csv_chunks(table, delimiter)
    # Running the query now lets a database failure be a 503 instead of a file that ends early.
    content = chain([_BYTE_ORDER_MARK + next(chunks)], chunks)
    headers = {"Content-Disposition": content_disposition_header(True, f"{table.name}.csv")}
    return StreamingHttpResponse(content, content_type="text/csv; charset=utf-8", headers=headers)


def workbook(name: str, tables: Iterable[Table]) -> StreamingHttpResponse:
    """A sheet for each table. One that is too long for a sheet goes on in another."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_workbook(file, tables)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{name}.xlsx", content_type=WORKBOOK_TYPE)


def csv_chunks(table: Table, delimiter: str = ",") -> Iterator[str]:
    """With semicolons, amounts have decimal commas: a spreadsheet that expects those reads 850.500 as thousands."""
    rows, cell = chain([table.columns], table.rows), _continental_cell if delimiter == ";" else _csv_cell
    while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(map(cell, row) for row in chunk)
        yield text.getvalue()


def _csv_cell(value: Cell) -> Cell:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe makes a spreadsheet show a sender's text instead of running it.
    return _BEFORE_A_FORMULA.sub("'", value) if isinstance(value, str) else value


def _continental_cell(value: Cell) -> Cell:
    return f"{value:f}".replace(".", ",") if isinstance(value, Decimal) else _csv_cell(value)


def write_workbook(file: IO[bytes], tables: Iterable[Table]) -> None:
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        heading, styled = book.add_format({"bold": True}), cache(lambda code: book.add_format({"num_format": code}))
        for table in tables:
            sheet, line = _add_sheet(book, table, table.name, heading), 0
            for at, row in enumerate(table.rows):
                more, line = divmod(at, _ROWS_PER_SHEET)
                if more and not line:
                    sheet = _add_sheet(book, table, f"{table.name} {more + 1}", heading)
                for column, value in enumerate(row):
                    _write_cell(sheet, (line + 1, column), value, styled)


def _add_sheet(book: Any, table: Table, name: str, heading: Any) -> Any:
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, _ROWS_PER_SHEET, len(table.columns) - 1)
    for column, label in enumerate(table.columns):
        sheet.set_column(column, column, max(_LEAST_WIDTH, len(label) + 3))
        sheet.write_string(0, column, label, heading)
    return sheet


def _write_cell(sheet: Any, place: tuple[int, int], value: Cell, styled: Callable[[str], Any]) -> None:
    match value:
        case str():
            sheet.write_string(*place, value)
        case bool():
            sheet.write_boolean(*place, value)
        case int() | Decimal():
            places = max(0, -int(Decimal(value).as_tuple().exponent))
            sheet.write_number(*place, value, styled(f"#,##0.{'0' * places}".rstrip(".")))
        case datetime():
            sheet.write_datetime(*place, value.astimezone(UTC).replace(tzinfo=None), styled("yyyy-mm-dd hh:mm:ss"))
        case date():
            sheet.write_datetime(*place, value, styled("yyyy-mm-dd"))
