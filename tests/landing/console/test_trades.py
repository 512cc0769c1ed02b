"""Listing, finding and downloading trades."""

import csv
import io
import unicodedata
from datetime import datetime

import pytest
from python_calamine import CalamineWorkbook

from bunkerflow.web import downloads
from tests.support.letters import deliver
from tests.support.trades import trade

sqlite_only = pytest.mark.only_on("sqlite")

OTHER = {"vesselImo": "9321483", "port": "DKFRC", "product": "MGO", "counterparty": "Ærø Søfart", "quantityMt": "850.5"}
TEXTS = ["=1+1", "+45 1", "@a", "0012", "1-2", "1E5", "<r>&</r>", "_x0041_", "http://a.example", 'a;b,"c"', "Ærø 船"]


@pytest.fixture
def two_trades(api):
    api.push("usual", tradedAtUtc="2026-09-01T00:00:00Z")
    api.push("other", "erp", tradedAtUtc="2026-08-31T23:59:59Z", **OTHER)


def listed(console, **query):
    return [each.record_id for each in console.get("trades/", **query).context["found"]]


def download(console, format, **query):
    return console.client.get("/admin/trades/download/", {"format": format, **query}).getvalue()


def sheets(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    tables = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    return {name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tables.items()}


def test_each_filter_narrows_the_list_and_its_workbook_alike(operator, two_trades):
    assert listed(operator) == ["usual", "other"]
    filters = {"to": "2026-08-31", "counterparty": "æRØ søfart", "vesselImo": "IMO 9321483", "port": "dk frc"}
    for name, value in (filters | {"product": "dma", "sourceSystem": "erp"}).items():
        assert listed(operator, **{name: value}) == ["other"]
        (row,) = sheets(download(operator, "xlsx", **{name: value}))["trades"]
        assert (row["sourceRecordId"], row["quantityMt"], row["totalUsd"]) == ("other", 850.5, 510_300)
    assert row["tradedAtUtc"] == datetime.fromisoformat("2026-08-31 23:59:59")
    assert (row["vesselImo"], len(row["eventId"])) == ("9321483", 36)
    assert "1 current trade," in operator.get("trades/", **{"from": "2026-09-01"}).text


@sqlite_only
def test_a_filter_that_cannot_match_says_what_would(operator, two_trades):
    assert "Did you mean SGSIN" in operator.get("trades/", port="Singapore").text
    assert "is not an IMO number" in operator.get("trades/", vesselImo="Emma Maersk").text
    assert operator.get("trades/", counterparty="SØFART").context["similar_names"] == ["Ærø Søfart"]
    backwards = operator.get("trades/download/", format="csv", to="2026-01-01", **{"from": "2026-02-01"})
    assert "The period ends before it begins" in backwards.text


@sqlite_only
def test_excel_is_told_the_encoding_and_can_have_decimal_commas(api, operator, two_trades):
    for format, delimiter, tonnes in [("csv", ",", "850.500"), ("csv-semicolon", ";", "850,500")]:
        content = download(operator, format, port="DKFRC")
        (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter)
        assert content.startswith(b"\xef\xbb\xbfeventId")
        assert (row["counterparty"], row["quantityMt"]) == ("Ærø Søfart", tonnes)
        assert api.get("/trades", format=format, port="DKFRC").content == content


@sqlite_only
def test_a_workbook_keeps_text_as_it_is_and_goes_on_when_a_sheet_is_full(api, monkeypatch):
    deliver(*(trade(tradeReference=text) for text in TEXTS))
    monkeypatch.setattr(downloads, "_ROWS_PER_SHEET", 5)

    book = sheets(api.get("/trades", format="xlsx").content)

    assert {name: len(rows) for name, rows in book.items()} == {"trades": 5, "trades 2": 5, "trades 3": 1}
    assert sorted(row["tradeReference"] for rows in book.values() for row in rows) == sorted(TEXTS)


def test_a_cancelled_trade_shows_what_it_was(api, operator, two_trades):
    api.push("other", "erp", **OTHER | {"quantityMt": "900", "tradeReference": "T-2"})
    for record_id in ("other", "never seen"):
        api.post("/ingest", {"sourceSystem": "erp", "sourceRecordId": record_id, "fields": {"status": "cancelled"}})
    api.push("usual", status="cancelled")
    api.push("usual", quantityMt="5")

    assert (listed(operator), listed(operator, state="cancelled")) == (["usual"], ["other"])
    for query in ({"state": "cancelled", "port": "DKFRC"}, {"q": "T-1"}):
        assert "900.000 540,000.00 Cancelled" in operator.get("trades/", **query).text
    assert "This is what it was. Reference T-2" in operator.get("trades/", q="other").text
    assert [row["quantityMt"] for row in sheets(download(operator, "xlsx", state="cancelled"))["cancelled-trades"]] == [
        900
    ]


@pytest.mark.parametrize("name", ["Blåbær-Ø.1", unicodedata.normalize("NFD", "Århus (2)"), "Grüße", "Οδός", "Ab_c"])
def test_every_search_ignores_case_in_any_alphabet(api, operator, name):
    api.push("by reference", tradeReference=name)
    api.push(name)
    api.push("another", tradeReference=f"{name[:-2]}x{name[-1]}")
    composed = unicodedata.normalize("NFC", name)

    for typed in (composed.upper(), composed.swapcase()):
        assert sorted(listed(operator, q=typed)) == sorted(["by reference", name])
        assert len(api.all("/trades", tradeReference=typed)) == 1


def test_rejected_records_and_the_admins_lists_are_searched_in_any_case_too(api, operator):
    api.push("1", tradeReference="Ærø-Ab", port="Spore")
    api.push("2", port="Spore")
    api.post("/aliases", {"field": "port", "spelling": "København", "value": "DKCPH"})

    assert "desk · 1" in operator.get("trades/", q="æRØ-aB").text
    for path, text in [("messaging/deadletter/", "ÆRØ-AB"), ("ingestion/alias/", "KØBEN")]:
        assert operator.get(path, q=text).context["cl"].result_count == 1


@pytest.mark.parametrize("written", ["STRASSE", "Straße", "strasse"])
def test_a_sharp_s_and_a_double_s_find_each_other(api, written):
    for record_id, name in enumerate(["Straße", "Strasse", "Strase", "Straßenbau"]):
        api.push(str(record_id), counterparty=name)

    found = api.get("/trades", counterparty=written).data["items"]
    assert sorted(each["sourceRecordId"] for each in found) == ["0", "1"]


@sqlite_only
def test_the_report_command_takes_a_period_of_whole_days(command, two_trades):
    def ports(*period):
        return [row["port"] for row in command("report", "--json", *period).json["items"]]

    assert (ports("--to", "2026-08-31"), ports("--from", "2026-09-01")) == (["DKFRC"], ["SGSIN"])
    assert ports("--from", "2026-09-01T01:00:00+02:00", "--to", "2026-09-01") == ["SGSIN", "DKFRC"]
    assert "later than" in command("report", "--from", "2026-09-02", "--to", "2026-09-01")[2]
    assert "--to: Give an ISO 8601" in command("report", "--to", "31/08/2026")[2]
