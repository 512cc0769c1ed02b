"""Files that look as if they could be read at a glance, and would then give wrong totals."""

from datetime import date
from decimal import Decimal

import pytest

from tests.ingestion.channels.files.making import DEAL, NAMES, deal, lines, outcomes, tried, unsaved, workbook, zipped

pytestmark = [pytest.mark.usefixtures("db"), pytest.mark.only_on("sqlite")]


def csv(*rows, separator=","):
    return lines(*(separator.join(map(str, row)) for row in [rows[0].keys(), *(row.values() for row in rows)]))


def xlsx(*rows, merged=()):
    def merge(sheet):
        for cells, value in dict(merged).items():
            sheet.merge_range(cells, value)

    return workbook(Trades=[list(rows[0]), *(list(row.values()) for row in rows)], finish=merge)


def two_row_header(sheet):
    for cells, title in {"A1:A2": "Deal ID", "B1:C1": "Vessel", "D1:D2": "Port", "I1:I2": "Trade Date"}.items():
        sheet.merge_range(cells, title)


def supplied_by(*suppliers):
    return csv(*(deal(number, Supplier=name) for number, name in enumerate(suppliers, 1)))


UNUSED = ["unused_field"]
FILES = {
    "credit note": (csv(DEAL | {"Net Amount": "-2855.00"}), UNUSED),
    "currency column": (csv(DEAL | {"Crcy": "EUR"}), [None]),
    "dynamics": (csv(deal(Quantity=12000) | {"Unit of Measure Code": "KG", "Currency Code": "EUR"}), [None]),
    "price unit": (csv(deal(Price=82.5) | {"Price Unit": "USD/BBL"}), [None]),
    "title": ("All prices in EUR per tonne\n" + csv(DEAL), UNUSED),
    "deal status": (csv(DEAL | {"Deal Status": "Cancelled"}), [None]),
    "unit of measure": (csv(deal(Quantity=15000) | {"Unit of Measure": "KG"}), [{"quantityMt": 15}]),
    "format in kg": (xlsx(deal(Quantity=(15000, '#,##0 "kg"'))), UNUSED),
    "harmless currency": (
        csv(DEAL | {"Customer Currency": "EUR"}).replace("Price", "Price (USD/MT)"),
        [{"priceUsdPerMt": Decimal("612.25")}],
    ),
    "two prices": (
        csv(deal(Price=556.59) | {"Price (USD/MT)": 612.25, "Currency": "EUR", "fxRateToUsd": 1.1}),
        [{"priceUsdPerMt": Decimal("612.25")}],
    ),
    "tonnes beside a unit": (
        csv(deal(Quantity=600) | {"Quantity (MT)": 569.34, "Unit": "m3", "Density": 0.95}),
        [{"quantityMt": Decimal("569.34")}],
    ),
    "short row": (
        lines(
            "Deal ID,IMO,Port,Grade,Supplier,Trade Date,Quantity,Price,Barging",
            "T-1,9074729,SGSIN,VLSFO,Kestrel Fuels,2026-08-13,500.5,612.25,18.5",
            "T-2,9074729,SGSIN,VLSFO,Kestrel Fuels,2026-08-14,612.25,18.5",
        ),
        [{"quantityMt": Decimal("500.5")}, "invalid_row"],
    ),
    "unsaved status": (unsaved(xlsx(DEAL | {"Status": '=IF(E2>0,"Cancelled","Open")'})), ["invalid_cell"]),
    "unsaved rows": (unsaved(xlsx(*[dict.fromkeys(NAMES, "=Data!A1")] * 2)), ["invalid_cell"] * 2),
    "half-converted dates": (
        xlsx(
            *(
                deal(number) | {"Trade Date": day}
                for number, day in enumerate([date(2026, 3, 8), date(2026, 11, 8), "13/08/2026", "14/08/2026"], 1)
            )
        ),
        ["invalid_cell"] * 2 + [{"tradedAtUtc": f"2026-08-{day}T00:00:00+00:00"} for day in (13, 14)],
    ),
    "half-converted quantities": (
        xlsx(deal(1, Quantity=1.25), deal(2, Quantity="980,5"), deal(3, Quantity=600)),
        ["invalid_cell", {"quantityMt": Decimal("980.5")}, {"quantityMt": 600}],
    ),
    "kg in the first row only": (
        csv(
            *(
                deal(n, Quantity=each) | {"Unit": unit}
                for n, each, unit in [(1, 12000, "KG"), (2, 15000, ""), (3, 600, "")]
            )
        ),
        [{"quantityMt": 12}, "invalid_cell", {"quantityMt": 600}],
    ),
    "merged quantity": (xlsx(DEAL, deal(2), merged={"E2:E3": "900 MT"}), [{"quantityMt": 900}, "invalid_cell"]),
    "merged ship, price and date": (
        xlsx(DEAL, deal(2), merged={"B2:B3": 9241061, "F2:F3": 600, "H2:H3": date(2026, 8, 14)}),
        [{"vesselImo": "9241061", "priceUsdPerMt": 600, "tradedAtUtc": "2026-08-14T00:00:00+00:00"}] * 2,
    ),
    "two-row header": (
        workbook(
            Trades=[
                ["", "", "", "", *NAMES[3:7]],
                ["", "Name", "IMO", "", "", "MT", "USD/MT"],
                ["T-1", "Sea Wren", *list(DEAL.values())[1:]],
            ],
            finish=two_row_header,
        ),
        [{"vesselImo": "9074729"}],
    ),
    "date and time": (csv(DEAL | {"Trade Time": "14:30"}), [{"tradedAtUtc": "2026-08-13T14:30:00+00:00"}]),
    "ditto words": (supplied_by("Kestrel", "-do-", "n/a", "NULL", "\\N"), [{"counterparty": "Kestrel"}, *[None] * 4]),
    "zip": (zipped({"trades.csv": supplied_by("A/S", "B/V")}), [{"counterparty": "A/S"}, {"counterparty": "B/V"}]),
    "swiss dash": (csv(deal(Price="612,-"), separator=";"), [{"priceUsdPerMt": 612}]),
    "line break": (supplied_by('"Kestrel Fuels\nPte Ltd"'), [{"counterparty": "Kestrel Fuels Pte Ltd"}]),
    "one odd byte": (
        supplied_by("Gdańsk Bunkier", "O’Neil Oil", "Soci\udce9t\udce9").encode("utf-8", "surrogateescape"),
        [{"counterparty": "Gdańsk Bunkier"}, {"counterparty": "O’Neil Oil"}, "invalid_text"],
    ),
}


@pytest.mark.parametrize(("content", "expected"), FILES.values(), ids=FILES)
def test_each_row_lands_right_or_is_refused_by_name(content, expected):
    """A row is expected as some of its payload, as the code that rejects it, or as None if it must not land live."""
    for outcome, wanted in zip(outcomes(tried(content)), expected, strict=True):
        if isinstance(wanted, dict):
            assert isinstance(outcome, dict), outcome
            assert {field: outcome[field] for field in wanted} == wanted
        else:
            assert outcome == wanted if wanted else not isinstance(outcome, dict)
