"""Three suppliers' monthly files, each with its own language, names and way of writing numbers."""

import io
from datetime import date

from ingestion.channels import files
from ingestion.channels.files.mapping import proposing
from tests.ingestion.channels.files.making import imported, lines, workbook

DANISH_HEADER = "Ordre;Linje;IMO;Havn;Produkt;Mængde;Pris;Dato"
SKAGEN = {"defaults": {"counterparty": "Skagen Marine Fuels"}, "timezone": "Europe/Copenhagen"}


def danish(*rows, header=DANISH_HEADER):
    return lines("Leverancer;Skagen Marine Fuels;2026", "", header, *rows).encode("cp1252")


AUGUST = danish(
    "4500123;1;9074729;DKFRC;VLSFO;1.250;612,25;03-08-2026 08:30",
    "4500123;2;9074729;DKFRC;MGO;60,5;815;03-08-2026 08:30",
    "4500124;1;9241061;DKSKA;MGO;85;815;13-08-2026 14:00",
    "I alt;;;;;1.395,5;;",
)
SEPTEMBER = danish("4500130;1;9074729;DKFRC;VLSFO;1.100;620;02-09-2026 08:30")
"""Nothing in it shows its decimal mark or its order of dates."""


def german(number=1, month=8):
    header = ["Auftrag", "Schiff", "Schiffsnr.", "Hafen", "Sorte", "Menge\n(kg)", "USD/MT", "Lieferant", "Datum"]
    row = [f"HH-{number}", "Nordwind", 9321483, "DEHAM", "HSFO", 980_250, 506.5, "Müller & Söhne", date(2026, month, 2)]
    return workbook(Deckblatt=[["Monatsbericht", "Hamburg"]], Lieferungen=[["Bunker Hamburg"], header, row])


def american(*rows):
    return lines("Stem #,Ship,Loc,Fuel,Tonnes,Rate,Vendor,Booked", *rows).encode()


HOUSTON = american('H-1,9241061,USHOU,VLSFO,"1,500.25",$598.10,Gulf Fuels,08/14/2026')


def proposed(content, source="skagen", basis=None):
    return proposing.propose(io.BytesIO(content), source, files.Options(), basis)


def mapped(content, source="skagen", basis=None, options=None, **changes):
    """Imports a file by the suggestions for it, with some changed."""
    proposal = proposed(content, source, basis)
    tables = {key: proposal.settings.get(key, {}) | changes[key] for key in ("fields", "defaults") if key in changes}
    tables = {key: {name: value for name, value in table.items() if value} for key, table in tables.items()}
    written = proposal.written(proposal.settings | changes | tables)
    return imported(content, source, mapping=written, reread=proposal.is_changed_by(written), **options or {})
