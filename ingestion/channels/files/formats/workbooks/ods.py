"""The markup of .ods files."""

from dataclasses import replace
from itertools import product
from xml.etree.ElementTree import Element, iterparse

from ingestion.channels.files.formats.workbooks.markup import MOST_CELLS, Markup, too_large
from ingestion.channels.files.formats.workbooks.ods_styles import Styles, attribute
from ingestion.channels.files.formats.workbooks.package import Package
from ingestion.channels.files.tables.sheet import DAY_ZERO, ERROR, UNSAVED, Look

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_STYLE_LISTS = (f"{_OFFICE}styles", f"{_OFFICE}automatic-styles")
_MOST_COLUMNS = 16_384


class Ods:
    """Reads every sheet at once, since they share one part, and so that their size is known before any is laid out."""

    day_zero = DAY_ZERO

    def __init__(self, package: Package) -> None:
        self._styles = Styles()
        self._sheets: dict[str, Markup] = {}
        self._cells = 0
        if "styles.xml" in package:
            for styles in package.xml("styles.xml").iterfind(_STYLE_LISTS[0]):
                self._styles.add(styles)
        self._start_sheet()
        with package.open("content.xml") as part:
            for _, element in iterparse(part):
                self._read(element)

    def markup(self, sheet: str) -> Markup:
        return self._sheets[sheet]

    def _start_sheet(self) -> None:
        self._markup, self._row = Markup(), 0
        self._column_styles: list[str] = []

    def _read(self, element: Element) -> None:
        if element.tag == f"{_TABLE}table-row":
            self._read_row(element)
            element.clear()
        elif element.tag == f"{_TABLE}table-column":
            columns = min(_count(element, "columns-repeated"), _MOST_COLUMNS - len(self._column_styles))
            self._column_styles += [attribute(element, "default-cell-style-name")] * columns
        elif element.tag == f"{_TABLE}table":
            self._sheets[attribute(element, "name")] = self._markup.finished()
            self._cells += self._markup.height * self._markup.width
            self._start_sheet()
            element.clear()
        elif element.tag in _STYLE_LISTS:
            self._styles.add(element)

    def _read_row(self, row: Element) -> None:
        markup, top, left = self._markup, self._row, 0
        self._row += _count(row, "rows-repeated")
        for cell in row:
            columns = range(left, left := left + _count(cell, "columns-repeated"))
            markup.merge(top, top + _count(cell, "rows-spanned") - 1, columns.start)
            is_formula, kind = f"{_TABLE}formula" in cell.attrib, cell.get(f"{_OFFICE}value-type")
            if not (kind or is_formula):
                continue
            if self._cells + self._row * max(left, markup.width) > MOST_CELLS:
                raise too_large("A sheet", self._row, max(left, markup.width))
            for number, column in product(range(top, self._row), columns):
                markup.cell(number, column, self._look(cell, row, column))
                if is_formula and (kind or len(cell)):
                    markup.formula(number, column, cell.get(f"{_OFFICE}value") == "0")

    def _look(self, cell: Element, row: Element, column: int) -> Look:
        style = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name")
        look = self._styles.look(style or "".join(self._column_styles[column : column + 1]))
        if cell.get(_CALC_TYPE) == "error":
            return replace(look, stand_in=ERROR)
        if f"{_OFFICE}value-type" not in cell.attrib and not len(cell):
            return replace(look, stand_in=UNSAVED)
        if any(self._styles.look(attribute(span, "style-name")).is_struck for span in cell.iterfind("{*}p/{*}span")):
            return replace(look, is_struck=True)
        return look


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
