"""What an .xlsx file shows in its cells, and the workbook parser drops: leading zeros, currencies and errors."""

import posixpath
import re
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from bunkerflow.contract.jsontext import Number
from bunkerflow.contract.problems import quote
from ingestion.channels.files.reading import FileRefused
from ingestion.channels.files.sheet import DAY_ZERO, Money
from ingestion.pipeline import amounts

Look = Callable[[str], str]
"""From a cell's value to what the cell shows."""

# The parser lays a sheet out as one rectangle, at 32 bytes a cell.
_MOST_CELLS = 1024**3 // 32
_DAY_ZERO_1904 = datetime(1904, 1, 1)  # noqa: DTZ001
_ZERO_PADDED = re.compile(r"0{2,}")
_LOCALE = re.compile(r"\[\$-[^\]]*\]|_.")
# Excel writes a currency as [$sign-locale], where the locale tells whose dollar a plain $ is.
_STATED_CURRENCY = re.compile(r"\[\$([^-\]]+)(?:-([^\]]*))?\]")
_OTHER_DOLLARS = {"1004": "SGD", "4809": "SGD", "C09": "AUD", "1009": "CAD", "C0C": "CAD", "1409": "NZD", "80A": "MXN"}
_OTHER_DOLLARS |= {"EN-SG": "SGD", "EN-AU": "AUD", "EN-CA": "CAD", "EN-NZ": "NZD"}
_TYPED_CURRENCY = re.compile(
    r"[€£¥￥₩₹₽₺]|\b[A-Z]{1,2}\$|\b(?:EUR|GBP|SGD|DKK|NOK|SEK|JPY|CNY|AED|HKD|CHF|AUD|CAD|kr|zł)\b"
)


class Xlsx:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._cells = 0
        self._members = {name.lower(): name for name in archive.namelist()}
        book = self._parse("xl/workbook.xml")
        targets = {link.get("Id"): link.get("Target", "") for link in self._parse("xl/_rels/workbook.xml.rels")}
        self._paths = {
            sheet.get("name"): posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id") and link in targets
        }
        is_1904 = any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr"))
        self.day_zero = _DAY_ZERO_1904 if is_1904 else DAY_ZERO
        self._styles = self._looks_by_style() if "xl/styles.xml" in self._members else {}

    def looks(self, sheet: str) -> dict[int, list[tuple[int, Look]]]:
        """By row, the columns that show something other than their value. Both count from 0."""
        scan = _Scan(self._styles)
        parser = expat.ParserCreate()
        parser.StartElementHandler = scan.element
        with self._archive.open(self._members[self._paths[sheet].lower()]) as part:
            parser.ParseFile(part)
        self._cells += scan.height * scan.width
        if self._cells > _MOST_CELLS:
            raise FileRefused(
                "workbook_too_large",
                f"Sheet {quote(sheet)} spans {scan.height:,} rows and {scan.width:,} columns, which unpack to more "
                "than the limit of 1 GiB. Delete its stray cells, or save it as CSV.",
            )
        return scan.looks

    def _parse(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._members[path]))

    def _looks_by_style(self) -> dict[str, Look]:
        styles = self._parse("xl/styles.xml")
        formats = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        looks = (_look(formats.get(style.get("numFmtId"), "")) for style in styles.iterfind("{*}cellXfs/*"))
        return {str(index): look for index, look in enumerate(looks) if look}


class _Scan:
    def __init__(self, styles: dict[str, Look]) -> None:
        self.looks: dict[int, list[tuple[int, Look]]] = {}
        self.height = self.width = 0
        self._styles = styles
        self._row = self._column = 0
        self._look: Look | None = None

    def element(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if tag == "c":
            address = attributes.get("r")
            self._column = _column_number(address.rstrip("0123456789")) if address else self._column + 1
            self._look = _error if attributes.get("t") == "e" else self._styles.get(attributes.get("s", "0"))
        elif tag in ("v", "is"):
            self.height, self.width = max(self.height, self._row), max(self.width, self._column)
            if self._look:
                self.looks.setdefault(self._row - 1, []).append((self._column - 1, self._look))
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters[:4].upper())))


def _look(number_format: str) -> Look | None:
    positive = _LOCALE.sub("", number_format).partition(";")[0]
    if _ZERO_PADDED.fullmatch(positive):
        return partial(_padded, len(positive))
    currency = _currency(positive.replace("\\", ""))
    return partial(_money, currency) if currency and not amounts.is_dollars(currency) else None


def _currency(number_format: str) -> str:
    if stated := _STATED_CURRENCY.search(number_format):
        sign, locale = stated[1].strip(), (stated[2] or "").upper()
        return _OTHER_DOLLARS.get(locale, sign) if sign == "$" else sign
    typed = _TYPED_CURRENCY.search(number_format)
    return typed[0] if typed else ""


def _padded(digits: int, cell: str) -> str:
    return cell.zfill(digits) if isinstance(cell, Number) and cell.isdigit() else cell


def _money(currency: str, cell: str) -> str:
    if not isinstance(cell, Number):
        return cell
    money = Money(cell)
    money.currency = currency
    return money


def _error(cell: str) -> str:
    """The parser gives a blank, which in a column of currencies or units would mean dollars or tonnes."""
    return "#ERROR!"
