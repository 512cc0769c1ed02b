"""Excel and OpenDocument workbooks, with each cell as a person sees it."""

import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import python_calamine as calamine

from bunkerflow.contract.jsontext import Number
from bunkerflow.contract.problems import quote
from ingestion.causes import printable
from ingestion.channels.files.reading import FileRefused, Reading
from ingestion.channels.files.sheet import DAY_ZERO, Row, Sheet
from ingestion.channels.files.xlsx import Look, Xlsx

_MAX_UNPACKED_BYTES = 1024**3
_LARGEST_EXACT_INTEGER = 2**53
_DAMAGE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, ExpatError),
    *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
)


def sheets(file: IO[bytes], wanted: str | None, reading: Reading) -> Iterator[Sheet]:
    """The wanted sheet, or else all that are visible. Each is loaded when its turn comes."""
    with _refusing_damage():
        xlsx = _checked_archive(file)
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
    for name in _chosen(book, wanted, reading):
        with _refusing_damage():
            looks = xlsx.looks(name) if xlsx else {}
            grid = book.get_sheet_by_name(name)
        yield Sheet(partial(_rows, grid, looks), printable(name), xlsx.day_zero if xlsx else DAY_ZERO)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise FileRefused("unreadable_workbook", "The workbook has a password. Save it without one.") from None
    except BaseException as error:
        # A panic in the parser, which is written in Rust, is no Exception and has no class to import.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        message = f"The file is not a workbook, or is damaged or incomplete: {quote(str(error))}."
        raise FileRefused("unreadable_workbook", message) from None


def _checked_archive(file: IO[bytes]) -> Xlsx | None:
    file.seek(0)
    if file.read(2) != b"PK":
        return None
    archive = zipfile.ZipFile(file)
    if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
        raise FileRefused("workbook_too_large", "The workbook unpacks to more than the limit of 1 GiB.")
    # The sizes are only the archive's word, and the parser would not stop at them.
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} fails its checksum")
    return Xlsx(archive) if "xl/workbook.xml" in archive.namelist() else None


def _chosen(book: calamine.CalamineWorkbook, wanted: str | None, reading: Reading) -> list[str]:
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    if wanted is None:
        hidden = [sheet.name for sheet in worksheets if sheet.visible != calamine.SheetVisibleEnum.Visible]
        reading.notes += [f"Sheet {quote(name)} was left out: it is hidden." for name in hidden]
        return [name for name in names if name not in hidden]
    by_key = {str(number): name for number, name in enumerate(names, 1)} | {_key(name): name for name in names}
    if _key(wanted) not in by_key:
        message = f"The workbook has no sheet {quote(wanted)}. It has {', '.join(map(quote, names))}."
        raise FileRefused("unknown_sheet", message)
    return [wanted if wanted in names else by_key[_key(wanted)]]


def _key(name: str) -> str:
    return name.strip().casefold()


def _rows(grid: calamine.CalamineSheet, looks: dict[int, list[tuple[int, Look]]]) -> Generator[Row, None, None]:
    if grid.start is None:
        return
    # The parser starts at the first row, but at the first column that is used.
    margin = [""] * grid.start[1]
    starting: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in grid.merged_cell_ranges or []:
        if bottom > top:
            starting.setdefault(top, []).append((left, bottom))
    merged: list[tuple[int, int, str]] = []

    for index, values in enumerate(grid.iter_rows()):
        row = margin + [value if type(value) is str else _text(value) for value in values]
        for column, look in looks.get(index, ()):
            if column < len(row):
                row[column] = look(row[column])
        if merged := [(column, bottom, text) for column, bottom, text in merged if bottom >= index]:
            for column, _, text in merged:
                row[column] = text
        # Text merged over several rows holds for each. A number might be their sum, so it stays in the first.
        for column, bottom in starting.get(index, ()):
            if column < len(row) and not isinstance(row[column], Number):
                merged.append((column, bottom, row[column]))
        yield row


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        is_whole = abs(value) < _LARGEST_EXACT_INTEGER and value == int(value)
        # Excel shows 15 digits. The rest is binary noise, as in 0.1 + 0.2.
        return Number(int(value) if is_whole else f"{value:.15g}")
    return value.isoformat() if isinstance(value, date) else str(value)
