"""Blocks are only a quicker way to the records that a table gives row by row."""

import csv
import io
import json
import random

import pytest

from ingestion.channels.files.formats import delimited, detect
from ingestion.channels.files.reading import Reading
from ingestion.channels.files.tables.row_records import RowRecords
from ingestion.config.source import Source
from ingestion.pipeline.batches import Records
from ingestion.pipeline.records import Block
from tests.ingestion.channels.files.making import CLEAN, DEAL, OBJECTS, workbook

CELLS = [
    *["", " ", "#N/A", " #WERT! ", "#12", "###", "#UNSAVED!", "Err:502", "1,23E+11", "4e+10", "46235", "46235,5"],
    *["9.074.729", "9 074 729", "13/08/2026", "03/08/2026", "1,250", "850,5", "cancelled", "EUR", "Total", "Ærø"],
    *['"', 'a "b" c', '="007"', "two\nlines", "a;b", "\udcff", "2026-08-01T10:00:00+02:00"],
]
LINES = ["", "Total,,,,1000", "Prices in EUR", "All below are cancelled", '"open', '"a" b,"c"', ",,,,kg,EUR"]
EXTRAS = ["", "", "Notes", "PO #", "Status", "Currency", "Reference", "Seller", "Timestamp"]


def hostile_table(dice):
    titles = [*DEAL, *dice.sample(EXTRAS, dice.randrange(4))]
    dice.shuffle(titles)
    rows, odds = [titles], dice.choice([0.01, 0.1])
    for _ in range(40):
        row = [dice.choice(CELLS) if dice.random() < odds else DEAL.get(title, "") for title in titles]
        rows.append(dice.choice([row[:-1], [*row, ""], [*row, "x"]]) if dice.random() < odds else row)
    return rows


def as_csv(rows, dice):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dice.choice(",;"), quoting=dice.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    for row in rows:
        if dice.random() < 0.03:
            text.write(dice.choice(LINES) + "\n")
        writer.writerow(row if row is rows[0] or dice.random() > 0.001 else [*row[:-1], "é" * 140_000])
    return ("\ufeff" + text.getvalue()[: dice.choice([None, -2, -5])]).encode("utf-8", "surrogateescape")


def as_workbook(rows, dice):
    def styled(cell):
        cell = "?" if cell == "\udcff" else cell
        return (cell, dice.choice(['0 "kg"', {"font_strikeout": True}])) if dice.random() < 0.01 else cell

    return workbook(Trades=[list(map(styled, row)) for row in rows], options={"strings_to_formulas": False})


def read(content, **settings):
    source = Source(**settings)
    reading = Reading("supplier", source, "trades", "stream", source.dialect, may_be_unfinished=True)
    return list(detect.read(io.BytesIO(content), reading, None, None)), reading


def in_full(pieces, reading):
    records = [(each, [(*field, type(field[1])) for field in (each.fields or {}).items()]) for each in Records(pieces)]
    return records, reading.notes, reading.skipped


@pytest.mark.parametrize(("save", "tables"), [(as_csv, 60), (as_workbook, 10)])
def test_blocks_hold_what_each_row_gives_by_itself(save, tables, monkeypatch):
    dice, kinds = random.Random(1), []
    for _ in range(tables):
        content, short_rows = save(hostile_table(dice), dice), dice.choice([Source().short_rows, "pad"])
        pieces, reading = read(content, short_rows=short_rows)
        kinds += map(type, pieces)
        with monkeypatch.context() as patch:
            patch.setattr(RowRecords, "of_many", lambda self, numbers, rows: map(self.of, numbers, rows))
            patch.setattr(delimited, "_one_line_reader", lambda separator: lambda line: None)
            assert in_full(pieces, reading) == in_full(*read(content, short_rows=short_rows))
    assert tables < kinds.count(Block) < len(kinds) - tables


def test_the_items_of_an_array_come_as_one_block():
    (block,), _ = read(json.dumps({"value": OBJECTS}, indent=2).encode())
    assert list(block.places.positions) == [1, 2, 3]


def test_ordinary_rows_come_as_one_block():
    content = CLEAN.replace("\n", ",PO #7 + fees\n").replace("2026-08-01", "2026-08-01T10:00:00+02:00")
    (block,), _ = read(content.encode())
    assert block.places.origins().to_pylist() == [f"row {number} of trades" for number in (2, 3, 4)]
