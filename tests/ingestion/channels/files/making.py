"""Three trades, and ways to save and to read them."""

import io
import json
import re
import zipfile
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

NAMES = ["Deal ID", "IMO", "Port", "Grade", "Quantity", "Price", "Supplier", "Trade Date"]
"""Unlike `TITLES`, these say nothing of tonnes or dollars."""
DEAL = dict(zip(NAMES, ["T-1", 9074729, "SGSIN", "VLSFO", 501.5, 612.25, "Kestrel Fuels", "2026-08-13"], strict=True))


def deal(number=1, **changes):
    return DEAL | {"Deal ID": f"T-{number}"} | changes


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def workbook(*, options=None, finish=None, **sheets):
    """A cell may be a pair of its value and its number format, or of its value and all its format."""
    file = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "dd/mm/yyyy"} | (options or {})
    with xlsxwriter.Workbook(file, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, tuple):
                        style = cell[1] if isinstance(cell[1], dict) else {"num_format": cell[1]}
                        sheet.write(row, column, cell[0], book.add_format(style))
                    else:
                        sheet.write(row, column, cell)
        if finish:
            finish(sheet)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def unsaved(content):
    """The workbook as a program saves it that gives formulas no result at all."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: re.sub(b"</f><v>0</v>", b"</f><v/>", archive.read(name)) for name in archive.namelist()})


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


def outcomes(report):
    """By record id, with the rejected that have none last: the payload, "Cancelled", or the first failure's code."""
    found = [(trade["sourceRecordId"], trade["payload"] or trade["outcome"]) for trade in report["trades"]]
    found += [(row["sourceRecordId"] or "~", row["details"][0]["code"]) for row in report["rejectedRows"]]
    return [outcome for _, outcome in sorted(found, key=lambda pair: pair[0])]


def codes(report):
    return [outcome if isinstance(outcome, str) else "live" for outcome in outcomes(report)]


def skipped(report):
    return {kind["reason"]: kind["count"] for kind in report["skippedRows"]}


def counts(report):
    return report["accepted"], report["duplicate"], report["rejected"]
