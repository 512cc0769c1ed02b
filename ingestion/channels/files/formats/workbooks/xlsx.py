"""The markup of .xlsx and .xlsm files."""

import re
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat

from ingestion.channels.files.formats.workbooks import number_formats
from ingestion.channels.files.formats.workbooks.markup import Markup
from ingestion.channels.files.formats.workbooks.package import Package
from ingestion.channels.files.tables.sheet import DAY_ZERO, DAY_ZERO_1904, ERROR, PLAIN, UNSAVED, Look

_RANGE = re.compile(r"([A-Z]+)(\d+):[A-Z]+(\d+)")
_OFF = ("0", "false")


class Xlsx:
    def __init__(self, package: Package) -> None:
        self._package = package
        book, links = package.xml("xl/workbook.xml"), package.links("workbook.xml")
        self._paths = {
            sheet.get("name"): links[link]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id") and link in links
        }
        is_1904 = any(each.get("date1904", "0") not in _OFF for each in book.iterfind("{*}workbookPr"))
        self.day_zero = DAY_ZERO_1904 if is_1904 else DAY_ZERO
        self._styles = self._looks_by_style() if "xl/styles.xml" in package else {}
        self._struck_texts = self._partly_struck() if "xl/sharedStrings.xml" in package else set()

    def markup(self, sheet: str) -> Markup:
        cells = _Cells(self._styles, self._struck_texts)
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = cells.start, cells.end
        parser.CharacterDataHandler = cells.text
        with self._package.open(self._paths[sheet]) as part:
            parser.ParseFile(part)
        return cells.markup.finished()

    def _looks_by_style(self) -> dict[str, Look]:
        styles = self._package.xml("xl/styles.xml")
        formats = number_formats.BUILT_IN | {
            int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
        }
        struck = {str(index) for index, font in enumerate(styles.iterfind("{*}fonts/*")) if _is_struck(font)}
        return {
            str(index): number_formats.look(formats.get(int(each.get("numFmtId", 0)), ""), each.get("fontId") in struck)
            for index, each in enumerate(styles.iterfind("{*}cellXfs/*"))
        }

    def _partly_struck(self) -> set[str]:
        """The numbers of the shared texts in which some words are struck out."""
        struck, index = set(), 0
        with self._package.open("xl/sharedStrings.xml") as part:
            for _, element in ElementTree.iterparse(part):
                if element.tag.endswith("}si"):
                    if len(element) and any(map(_is_struck, element.iterfind("{*}r/{*}rPr"))):
                        struck.add(str(index))
                    index += 1
                    element.clear()
        return struck


class _Cells:
    def __init__(self, styles: dict[str, Look], struck_texts: set[str]) -> None:
        self.markup = Markup()
        self._styles, self._struck_texts = styles, struck_texts
        self._row = self._column = -1
        self._look, self._type, self._tag, self._value = PLAIN, "", "", ""
        self._is_formula = self._has_value = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
        if tag == "c":
            address = attributes.get("r")
            self._column = _column(address.rstrip("0123456789")) if address else self._column + 1
            self._look, self._type = self._styles.get(attributes.get("s", "0"), PLAIN), attributes.get("t", "n")
            self._value, self._is_formula, self._has_value = "", False, False
        elif tag in ("v", "is"):
            self._has_value = True
        elif tag == "f":
            self._is_formula = True
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        elif tag == "strike" and attributes.get("val") not in _OFF:
            self._look = replace(self._look, is_struck=True)
        elif tag == "mergeCell" and (corners := _RANGE.fullmatch(attributes["ref"])):
            self.markup.merge(int(corners[2]) - 1, int(corners[3]) - 1, _column(corners[1]))

    def text(self, text: str) -> None:
        if self._tag == "v":
            self._value += text

    def end(self, name: str) -> None:
        self._tag = ""
        if (name != "c" and not name.endswith(":c")) or not (self._has_value or self._is_formula):
            return
        look = self._look
        if self._type == "e":
            look = replace(look, stand_in=ERROR)
        elif self._type == "s" and self._value in self._struck_texts:
            look = replace(look, is_struck=True)
        elif self._is_formula:
            # Only a text may be empty, as the result of =IF(A1, "Cancelled", "") is.
            if self._value or (self._has_value and self._type in ("str", "inlineStr")):
                self.markup.formula(self._row, self._column, self._value == "0")
            else:
                look = replace(look, stand_in=UNSAVED)
        self.markup.cell(self._row, self._column, look)


def _is_struck(font: ElementTree.Element) -> bool:
    return any(strike.get("val") not in _OFF for strike in font.iterfind("{*}strike"))


@cache
def _column(letters: str) -> int:
    places = enumerate(reversed(letters[:4].upper()))
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in places) - 1
