"""The markup of .xls files."""

import io
from dataclasses import replace

import xlrd

from ingestion.channels.files.formats.workbooks import number_formats
from ingestion.channels.files.formats.workbooks.markup import Markup
from ingestion.channels.files.tables.sheet import DAY_ZERO, DAY_ZERO_1904, ERROR

DAMAGE = (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError)


class Xls:
    def __init__(self, content: bytes) -> None:
        self._book = book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
        self.day_zero = DAY_ZERO_1904 if book.datemode else DAY_ZERO
        self._struck = {index for index, font in enumerate(book.font_list) if font.struck_out}
        formats = {key: each.format_str or "" for key, each in book.format_map.items()}
        self._styles = [
            number_formats.look(formats.get(style.format_key, ""), style.font_index in self._struck)
            for style in book.xf_list
        ]

    def markup(self, sheet: str) -> Markup:
        markup, grid = Markup(), self._book.sheet_by_name(sheet)
        for row in range(grid.nrows):
            for column, kind in enumerate(grid.row_types(row)):
                if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    continue
                look = self._styles[grid.cell_xf_index(row, column)]
                if kind == xlrd.XL_CELL_ERROR:
                    look = replace(look, stand_in=ERROR)
                elif any(font in self._struck for _, font in grid.rich_text_runlist_map.get((row, column), ())):
                    look = replace(look, is_struck=True)
                markup.cell(row, column, look)
        for top, below, left, _ in grid.merged_cells:
            markup.merge(top, below - 1, left)
        self._book.unload_sheet(sheet)
        return markup
