import json
from decimal import Decimal

import pytest

from ingestion.values import names
from tests.ingestion.channels.files.making import column, lines, rejected, trades, workbook, zipped
from tests.ingestion.channels.files.suppliers import (
    AUGUST,
    HOUSTON,
    SEPTEMBER,
    SKAGEN,
    danish,
    german,
    mapped,
    proposed,
)

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.usefixtures("db")]

TRY = {"dry_run": True}
ROW = "A-1;9074729;DKFRC;VLSFO;60,5;815;K;13-08-2026"


@pytest.mark.parametrize(
    ("content", "columns", "others"),
    [
        (AUGUST, "Ordre|IMO|Havn|Produkt|Mængde|Pris||Dato", (["Ordre", "Linje"], ",", "dmy")),
        (
            zipped({"a.txt": "Hej", "b.csv": SEPTEMBER}),
            "Ordre|IMO|Havn|Produkt|Mængde|Pris||Dato",
            (["Ordre", "Linje"], None, None),
        ),
        (german(), "Auftrag|Schiffsnr.|Hafen|Sorte|Menge (kg)|USD/MT|Lieferant|Datum", ([], None, None)),
        (HOUSTON, "Stem #|Ship|Loc|Fuel|Tonnes|Rate|Vendor|Booked", ([], ".", "mdy")),
        (
            lines("Belegnr;Schiff;Ladehafen;Artikel;Liefermenge;Preis pro Ton;Lieferant;Belegdatum", ROW).encode(),
            "Belegnr|Schiff|Ladehafen|Artikel|Liefermenge|Preis pro Ton|Lieferant|Belegdatum",
            ([], ",", "dmy"),
        ),
        (lines("a;b;c;d;e;f;g;h", ROW).encode(), "|b|c|d||||h", ([], None, "dmy")),
        (
            lines(
                "Ref;Vessel;Port;Grade;Tonnes;Price;Supplier;Date;Lloyds", ROW.replace("9074729", "Ida") + ";9074729"
            ).encode(),
            "Ref|Lloyds|Port|Grade|Tonnes|Price|Supplier|Date",
            ([], ",", "dmy"),
        ),
    ],
    ids=["Danish", "no evidence", "German", "American", "compounds", "values alone", "a ship's name"],
)
def test_names_and_values_suggest_the_columns(content, columns, others):
    settings = proposed(content).settings
    needed = names.needed(None)
    assert settings["fields"] == {field: name for field, name in zip(needed, columns.split("|"), strict=True) if name}
    assert (settings["id"], settings["decimal"], settings["date_order"]) == others


def test_a_unit_in_a_title_converts(db):
    assert column(mapped(german(), options=TRY), "quantityMt") == [980.25]


@pytest.mark.parametrize("title", ["Pris (EUR)", "Pris (kr.)", "Pris €/t"])
def test_a_currency_in_a_title_needs_a_rate_and_the_files_mark_has_no_bearing_on_that(title):
    content = lines(f"Ordre;IMO;Havn;Produkt;Mængde;{title};Sælger;Dato", ROW).encode()
    assert rejected(mapped(content, options=TRY)) == {2: "unsupported_currency"}
    report = mapped(content, options=TRY, defaults={"fxRateToUsd": Decimal("1.085")})
    assert column(report, "priceUsdPerMt") == [Decimal("884.275")]


@pytest.mark.parametrize("titles", [("Pris", "Pris"), ("Pris", "Pris $"), ("#", "%")])
@pytest.mark.parametrize(("chosen", "price"), [(0, 815), (1, 900)])
def test_columns_with_one_name_are_told_apart_by_their_place(titles, chosen, price):
    header = "Ordre;IMO;Havn;Produkt;Mængde;{};Sælger;Dato;{}".format(*titles)
    content = lines(header, f"{ROW};900").encode()
    label = [name for name in proposed(content).columns if "(column" in name][chosen]
    assert column(mapped(content, options=TRY, fields={"priceUsdPerMt": label}), "priceUsdPerMt") == [price]


def test_a_column_that_is_chosen_for_nothing_is_not_read_by_its_usual_name():
    content = lines("Ordre;IMO;Havn;Produkt;Mængde;Pris;Supplier;Dato;Status", f"{ROW};Betalt").encode()
    report = mapped(content, options=TRY, fields={"status": None, "counterparty": None}, **SKAGEN)
    assert column(report, "counterparty") == ["Skagen Marine Fuels"]


def test_another_unused_column_still_casts_doubt():
    content = lines("Ordre;IMO;Havn;Produkt;Mængde;Pris;Sælger;Dato;Note", f"{ROW};Annulleret").encode()
    assert rejected(mapped(content, options=TRY)) == {2: "unused_field"}
    assert mapped(content, options=TRY, ignore=["Note"])["accepted"] == 1


def test_a_header_of_two_rows_is_one():
    upper, lower = ["Ordre", "Skib", "", "Havn", "Produkt", "Mængde", "Pris", "Dato"], ["", "Navn", "Nummer"]
    content = workbook(Ark=[upper, lower, ["A-1", "Ida", 9074729, "DKFRC", "MGO", 60.5, 815, "2026-08-13"]])
    assert proposed(content).settings["fields"]["vesselImo"] == "Skib Nummer"
    assert mapped(content, **SKAGEN)["accepted"] == 1
    assert mapped(content, options=TRY)["duplicate"] == 1


def test_a_row_of_units_is_no_header():
    content = danish(";;;;;t;USD/t;", "1;1;9074729;DKFRC;MGO;60,5;815;13-08-2026")
    assert column(mapped(content, options=TRY, **SKAGEN), "quantityMt") == [60.5]


def test_a_trade_is_never_offered_as_a_header():
    proposal = proposed(lines(ROW, ROW).encode())
    assert (proposal.columns, proposal.obstacle[:24]) == ({}, "No row names the columns")


def test_the_encoding_comes_before_the_columns():
    content = lines("Заказ;Судно;Порт;Марка;Масса;Цена;Поставщик;Дата", ROW.replace("K;", "Нева;")).encode("cp1251")
    assert not proposed(content).columns
    assert "encoding" in proposed(content).obstacle
    assert column(mapped(content, basis={"encoding": "cp1251"}, options=TRY), "counterparty") == ["Нева"]


@pytest.mark.parametrize("written", [json.dumps, lambda each: json.dumps({"liste": [each]})])
def test_json_is_mapped_by_its_names_and_paths(written):
    record = {"ordre": "A-1", "skib": {"nr": 9074729}, "havn": "DKFRC", "produkt": "MGO", "antal": 60.5, "pris": 815}
    report = mapped(written(record | {"dato": "2026-08-13"}).encode(), options=TRY, **SKAGEN)
    assert trades(report)[0][:6] == ["A-1", "9074729", "DKFRC", "MGO", 60.5, 815]
