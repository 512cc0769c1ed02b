"""The markup of .xlsb files, whose parts are sequences of the binary records that [MS-XLSB] describes."""

from collections.abc import Iterator
from dataclasses import replace
from struct import pack, unpack_from
from typing import IO

from ingestion.channels.files.formats.workbooks import number_formats
from ingestion.channels.files.formats.workbooks.markup import Markup
from ingestion.channels.files.formats.workbooks.package import Package
from ingestion.channels.files.tables.sheet import DAY_ZERO, DAY_ZERO_1904, ERROR, PLAIN, Look

_ROW, _FONT, _FORMAT, _STYLE, _PROPERTIES, _SHEET, _MERGE, _CELL_STYLES = 0, 43, 44, 47, 153, 156, 176, 617
_CELLS, _ERRORS, _FORMULAS, _NUMERIC_FORMULA = range(1, 12), (3, 11), (8, 9, 10), 9
_SHORT_CELLS = range(12, 19)
"""Like the cells numbered 11 less, but in the next column, which they do not state."""
_STRUCK_OUT, _STYLE_BITS, _BLANK = 0x08, 0xFFFFFF, 1


class Xlsb:
    def __init__(self, package: Package) -> None:
        self._package, self.day_zero = package, DAY_ZERO
        self._paths: dict[str, str] = {}
        links = package.links("workbook.bin")
        for kind, body in self._records("xl/workbook.bin"):
            if kind == _PROPERTIES and body[0] & 1:
                self.day_zero = DAY_ZERO_1904
            elif kind == _SHEET:
                link, end = _text(body, 8)
                self._paths[_text(body, end)[0]] = links.get(link, "")
        self._styles = self._looks_by_style() if "xl/styles.bin" in package else {}

    def markup(self, sheet: str) -> Markup:
        markup, row, column = Markup(), 0, -1
        for kind, body in self._records(self._paths[sheet]):
            if kind in _SHORT_CELLS:
                kind, body = kind - 11, pack("<I", column + 1) + body
            if kind == _ROW:
                row, column = unpack_from("<I", body)[0], -1
            elif kind in _CELLS:
                column, style = unpack_from("<II", body)
                look = self._styles.get(style & _STYLE_BITS, PLAIN)
                if kind != _BLANK:
                    markup.cell(row, column, replace(look, stand_in=ERROR) if kind in _ERRORS else look)
                if kind in _FORMULAS:
                    markup.formula(row, column, kind == _NUMERIC_FORMULA and not any(body[8:16]))
            elif kind == _MERGE:
                markup.merge(*unpack_from("<III", body))
        return markup.finished()

    def _looks_by_style(self) -> dict[int, Look]:
        formats, struck = dict(number_formats.BUILT_IN), []
        styles: list[Look] = []
        for kind, body in self._records("xl/styles.bin"):
            if kind == _FORMAT:
                formats[unpack_from("<H", body)[0]] = _text(body, 2)[0]
            elif kind == _FONT:
                struck.append(bool(body[2] & _STRUCK_OUT))
            elif kind == _CELL_STYLES:
                styles.clear()  # those before it are the named styles
            elif kind == _STYLE:
                number_format, font = unpack_from("<HH", body, 2)
                styles.append(number_formats.look(formats.get(number_format, ""), struck[font]))
        return dict(enumerate(styles))

    def _records(self, path: str) -> Iterator[tuple[int, bytes]]:
        with self._package.open(path) as part:
            while (kind := _varint(part)) is not None:
                yield kind, part.read(_varint(part) or 0)


def _varint(part: IO[bytes]) -> int | None:
    number = 0
    for shift in (0, 7, 14, 21):
        if not (byte := part.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


def _text(body: bytes, at: int) -> tuple[str, int]:
    """A string, and where it ends. A length of -1 stands for none."""
    end = at + 4 + 2 * max(0, unpack_from("<i", body, at)[0])
    return body[at + 4 : end].decode("utf-16-le"), end
