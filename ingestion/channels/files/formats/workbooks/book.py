"""Opens a workbook of any format, and gives its sheets."""

import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import python_calamine as calamine

from bunkerflow.contract.problems import quote
from ingestion.channels.files.formats.workbooks import xls
from ingestion.channels.files.formats.workbooks.markup import MOST_CELLS, Format, too_large
from ingestion.channels.files.formats.workbooks.ods import Ods
from ingestion.channels.files.formats.workbooks.package import Package
from ingestion.channels.files.formats.workbooks.rows import rows
from ingestion.channels.files.formats.workbooks.xlsb import Xlsb
from ingestion.channels.files.formats.workbooks.xlsx import Xlsx
from ingestion.channels.files.reading import MAX_UNPACKED_BYTES, FileRefused
from ingestion.channels.files.tables.sheet import Sheet
from ingestion.pipeline.preview.causes import printable

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ZIPPED_FORMATS: dict[str, Callable[[Package], Format]] = {
    "xl/workbook.xml": Xlsx,
    "xl/workbook.bin": Xlsb,
    "content.xml": Ods,
}
_DAMAGE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, ExpatError, struct.error, *xls.DAMAGE),
    *(EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError),
)


def is_workbook(file: IO[bytes]) -> bool:
    """False also for a zip archive of other files."""
    file.seek(0)
    if (start := file.read(4)) != _ZIP:
        return start == _COMPOUND_FILE
    with _refusing_damage():
        package = Package(zipfile.ZipFile(file))
    return any(part in package for part in ("[Content_Types].xml", *_ZIPPED_FORMATS))


def sheets(file: IO[bytes], wanted: str | None) -> Iterator[Sheet]:
    """The wanted sheet, or else all. Each is loaded when its turn comes."""
    with _refusing_damage():
        file.seek(0)
        zipped = _zipped_format(zipfile.ZipFile(file)) if file.read(4) == _ZIP else None
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        file.seek(0)
        its_format = zipped or xls.Xls(file.read())
    cells = 0
    for name, is_hidden in _chosen(book, wanted).items():
        with _refusing_damage():
            markup = its_format.markup(name)
            if (cells := cells + markup.height * markup.width) > MOST_CELLS:
                raise too_large(f"Sheet {quote(name)}", markup.height, markup.width)
            grid = book.get_sheet_by_name(name)
        yield Sheet(partial(rows, grid, markup), printable(name), its_format.day_zero, is_hidden)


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


def _zipped_format(archive: zipfile.ZipFile) -> Format:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise FileRefused("workbook_too_large", "The workbook unpacks to more than the limit of 1 GiB.")
    # The sizes are only the archive's word, and the parser would not stop at them.
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} fails its checksum")
    package = Package(archive)
    for part, reader in _ZIPPED_FORMATS.items():
        if part in package:
            return reader(package)
    raise ValueError("it has no sheets")


def _chosen(book: calamine.CalamineWorkbook, wanted: str | None) -> dict[str, bool]:
    """By name, whether the sheet is hidden and was not asked for."""
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted is None:
        return {sheet.name: sheet.visible != calamine.SheetVisibleEnum.Visible for sheet in worksheets}
    names = [sheet.name for sheet in worksheets]
    by_key = {str(number): name for number, name in enumerate(names, 1)} | {_key(name): name for name in names}
    if _key(wanted) not in by_key:
        message = f"The workbook has no sheet {quote(wanted)}. It has {', '.join(map(quote, names))}."
        raise FileRefused("unknown_sheet", message)
    return {wanted if wanted in names else by_key[_key(wanted)]: False}


def _key(name: str) -> str:
    return name.strip().casefold()
