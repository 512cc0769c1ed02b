"""Three trades, and ways to save and to read them."""

import io
import json
from datetime import date
from decimal import Decimal

import pytest
import xlsxwriter

from bunkerflow.contract import jsontext
from ingestion.channels import files

HEADER = "Deal ID,IMO Number,Delivery Port,Fuel Grade,Quantity (MT),Price (USD/MT),Supplier,Trade Date"
ROWS = [
    "0004500123,9074729,SGSIN,VLSFO,1250.5,612.25,Skagen Marine Fuels,2026-08-01",
    "0004500124,9241061,DKFRC,MGO,85,815,Ærø Bunkerstation,2026-08-13",
    '0004500125,9321483,NLRTM,HSFO,980.25,506.5,"Müller, Söhne & Co",2026-08-02',
]
CLEAN = "\n".join([HEADER, *ROWS, ""])
TITLES = HEADER.split(",")
CELLS = [
    ["0004500123", 9074729, "SGSIN", "VLSFO", 1250.5, 612.25, "Skagen Marine Fuels", date(2026, 8, 1)],
    ["0004500124", 9241061, "DKFRC", "MGO", 85, 815, "Ærø Bunkerstation", date(2026, 8, 13)],
    ["0004500125", 9321483, "NLRTM", "HSFO", 980.25, 506.5, "Müller, Söhne & Co", date(2026, 8, 2)],
]
OBJECTS = [dict(zip(TITLES, [*cells[:7], str(cells[7])], strict=True)) for cells in CELLS]
TRADES = [
    [deal, str(imo), port, grade, Decimal(str(tonnes)), Decimal(str(price)), supplier, f"{day}T00:00:00+00:00"]
    for deal, imo, port, grade, tonnes, price, supplier, day in CELLS
]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def workbook(*, options=None, finish=None, **sheets):
    """A cell may be a pair of its value and its number format."""
    file = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "dd/mm/yyyy"} | (options or {})
    with xlsxwriter.Workbook(file, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, tuple):
                        sheet.write(row, column, cell[0], book.add_format({"num_format": cell[1]}))
                    else:
                        sheet.write(row, column, cell)
        if finish:
            finish(sheet)
    return file.getvalue()


def imported(content, source="supplier", **options):
    content = content.encode() if isinstance(content, str) else content
    report = files.import_file(io.BytesIO(content), "trades", source, files.Options(**options))
    return json.loads(jsontext.dumps(report.to_json()), parse_float=Decimal)


def tried(content, **options):
    return imported(content, dry_run=True, **options)


def refusal(content, **options):
    with pytest.raises(files.FileRefused) as raised:
        imported(content, **options)
    return raised.value


def trades(report):
    return [list(trade["payload"].values())[:8] for trade in report["trades"]]


def column(report, field):
    return [trade["payload"][field] for trade in report["trades"]]


def rejected(report):
    return {row["row"]: " ".join(detail["code"] for detail in row["details"]) for row in report["rejectedRows"]}


def skipped(report):
    return {kind["reason"]: kind["count"] for kind in report["skippedRows"]}


def counts(report):
    return report["accepted"], report["duplicate"], report["rejected"]
