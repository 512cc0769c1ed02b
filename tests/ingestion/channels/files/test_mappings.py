import json
import shutil
from decimal import Decimal

import pytest

from bunkerflow.messaging.models import OutboxEntry
from ingestion.channels.files import FileRefused
from ingestion.channels.files.mapping import listing, saving
from ingestion.models import Mapping
from landing.lake import writer
from landing.models import LandedEvent
from tests.ingestion.channels.files.making import CLEAN, counts, imported, lines, refusal, trades, tried, workbook
from tests.ingestion.channels.files.suppliers import AUGUST, DANISH_HEADER, SEPTEMBER, SKAGEN, danish, mapped, proposed
from tests.ingestion.channels.files.test_folder import sweep
from tests.ingestion.repair.corrections.test_undoing import undo
from tests.support.letters import current, letters, replay
from tests.support.site import ROOT

ROW = "4500131;1;9074729;DKFRC;MGO;1.100;620;02-09-2026 08:30"
MONTH = ROOT / "samples/month"


def refused(content, **changes):
    with pytest.raises(FileRefused) as raised:
        mapped(content, **changes)
    return raised.value.code


@pytest.fixture
def send(request, api, command, configure, tmp_path):
    """Sends a file for the source `supplier`, and returns why it was refused, or nothing."""
    configure('sources.supplier.folder = { path = "inbox", settle_seconds = 0 }')
    (inbox := tmp_path / "inbox").mkdir()

    def send(content):
        if request.param == "api":
            reply = api.post("/ingest/file?sourceSystem=supplier", content)
            return "" if reply.status == 200 else str(reply.error)
        (inbox / "a.csv").write_bytes(content)
        if request.param == "command":
            return command("import_file", inbox / "a.csv", "--source", "supplier").error
        sweep()
        assert content in [each.read_bytes() for each in inbox.glob("*/*.csv")]
        return "".join(each.read_text("utf-8") for each in inbox.glob("failed/*.txt"))

    return send


@pytest.mark.parametrize("send", ["api", "command", "folder"], indirect=True)
def test_every_way_in_reads_by_the_mapping_and_refuses_other_columns(api, send):
    mapped(AUGUST, "supplier", **SKAGEN)
    assert send(SEPTEMBER) == ""
    assert (current(api)["4500130|1"], current(api, "tradedAtUtc")["4500130|1"]) == (1100, "2026-09-02T06:30:00+00:00")
    reason = send(danish(f"{ROW};12", header=f"{DANISH_HEADER};Rabat"))
    assert "columns_changed" in reason
    assert "New: 'Rabat'" in reason
    assert len(current(api)) == 4


def test_a_dry_run_saves_nothing_and_each_change_is_audited_once(api):
    mapped(AUGUST, options={"dry_run": True}, **SKAGEN)
    assert not Mapping.objects.exists()
    assert counts(mapped(AUGUST, **SKAGEN)) == (3, 0, 0)
    assert counts(mapped(AUGUST)) == (0, 3, 0)
    assert mapped(AUGUST, timezone="Asia/Singapore")["amended"] == 3
    for _ in range(2):
        saving.forget(Mapping.objects.latest("id").pk, "operator")
    forgot, changed, added = api.all("/audit", subject="mappings of skagen")
    assert [each["action"] for each in (forgot, changed, added)] == ["delete", "change", "add"]
    assert [changed[side][0]["timezone"] for side in ("before", "after")] == ["Europe/Copenhagen", "Asia/Singapore"]
    assert refusal(SEPTEMBER, source="skagen").code == "missing_columns"


def test_other_columns_ask_again_keep_what_still_holds_and_leave_the_old_ones_legible(db):
    mapped(AUGUST, **SKAGEN)
    shuffled = danish(";".join(ROW.split(";")[::-1]), header=";".join(DANISH_HEADER.upper().split(";")[::-1]))
    assert tried(shuffled, source="skagen")["accepted"] == 1
    renamed = danish(ROW, header=DANISH_HEADER.replace("Mængde", "Tons"))
    assert "New: 'Tons'. Gone: 'Mængde'." in str(refusal(renamed, source="skagen"))
    assert refusal(CLEAN, source="skagen").code == "columns_changed"
    assert proposed(renamed).settings.items() >= {"decimal": ",", "id": ["Ordre", "Linje"], **SKAGEN}.items()
    assert proposed(renamed.replace(b";620;", b";620.5;")).settings["decimal"] == "."
    assert [mapped(renamed)["accepted"], imported(SEPTEMBER, "skagen")["accepted"]] == [1, 1]


def test_each_sheet_of_trades_is_read_and_checked(db):
    header, row = DANISH_HEADER.split(";"), ROW.split(";")
    other = [[*header, "Note"], ["2", *row[1:], "ok"]]
    assert mapped(workbook(Aug=[header, row], Sep=other), decimal=",", date_order="dmy", **SKAGEN)["accepted"] == 2
    assert tried(workbook(Okt=other), source="skagen")["duplicate"] == 1
    assert (
        refusal(workbook(Aug=[header, row], Sep=[[*header, "Valuta"], row]), source="skagen").code == "columns_changed"
    )


def test_a_workbook_whose_sheets_are_mapped_one_by_one_is_never_read_in_part_unasked(api):
    def sheet(id, quantity_title):
        return [DANISH_HEADER.replace("Mængde", quantity_title).split(";"), [id, *ROW.split(";")[1:]]]

    for name in ("Nord", "Syd"):
        first = workbook(Nord=sheet("1", "Tons"), Syd=sheet("2", "Antal"))
        mapped(first, basis={"sheet": name}, decimal=",", date_order="dmy", **SKAGEN)
    second = workbook(Nord=sheet("3", "Tons"), Syd=sheet("4", "Antal"))
    assert "The sheets 'Syd' and 'Nord' each have a mapping" in str(refusal(second, source="skagen"))
    for name in ("Nord", "Syd"):
        imported(second, "skagen", sheet=name)
    imported(workbook(Syd=sheet("5", "Antal")), "skagen")
    assert current(api) == {f"{id}|1": 1100 for id in "12345"}


def test_its_toml_gives_the_same_result_in_the_configuration_file(db, configure):
    configure('sources."a.b".defaults = { status = "confirmed" }')
    odd = {"counterparty": 'Ærø "Bunker" \\ Co', "currency": "EUR", "fxRateToUsd": Decimal("1.085")}
    mapped(AUGUST, "a.b", defaults=odd, timezone="Europe/Copenhagen")
    by_mapping = tried(SEPTEMBER, source="a.b")
    (listed,) = listing.in_force()
    configure(listed.toml)
    assert listed.is_idle
    by_file = tried(SEPTEMBER, source="a.b")
    assert by_file["notes"] == []
    assert trades(by_file) == trades(by_mapping)
    assert trades(by_file)[0][4:7] == [1100, Decimal("672.7"), odd["counterparty"]]


def test_a_fixed_rate_converts_only_the_currency_that_it_was_given_for(api):
    rows = (f"{id}{ROW[7:]};{currency}" for id, currency in enumerate(("EUR", "GBP", "USD")))
    content = danish(*rows, header=f"{DANISH_HEADER};Valuta")
    fixed = SKAGEN["defaults"] | {"fxRateToUsd": Decimal("1.1")}
    proposal = proposed(content)
    assert [each.field for each in proposal.problems(proposal.settings | {"defaults": fixed})] == ["currency"]
    report = mapped(content, decimal=",", date_order="dmy", defaults=fixed | {"currency": "EUR"})
    assert current(api, "priceUsdPerMt") == {"0|1": 682, "2|1": 620}
    assert [each["code"] for each in report["failures"]] == ["unsupported_currency"]


def test_a_fixed_rate_is_not_kept_when_the_title_that_named_its_currency_goes(db):
    euros, pounds = (danish(ROW, header=DANISH_HEADER.replace("Pris", f"Pris ({each})")) for each in ("EUR", "GBP"))
    mapped(euros, decimal=",", date_order="dmy", defaults=SKAGEN["defaults"] | {"fxRateToUsd": Decimal("1.1")})
    assert not list(proposed(euros).problems(proposed(euros).settings))
    assert proposed(pounds).settings["defaults"] == SKAGEN["defaults"]


def test_the_configuration_file_wins_and_the_report_says_so(db, configure):
    mapped(AUGUST, **SKAGEN)
    configure('[sources.skagen]\ntimezone = "UTC"\ndefaults = { counterparty = "Skagen A/S" }')
    report = tried(SEPTEMBER, source="skagen")
    assert trades(report)[0][4:] == [1100, 620, "Skagen A/S", "2026-09-02T08:30:00+00:00"]
    assert "The configuration file overrules the mapping's timezone, defaults.counterparty." in report["notes"]


def test_a_push_is_not_read_by_its_sources_mapping(api):
    mapped(AUGUST, **SKAGEN)
    api.push("P", "skagen", quantityMt="850.500")
    assert current(api)["P"] == 850.5
    assert api.push("Q", "skagen", counterparty="").status == 422
    assert replay(api).status == 422


def test_another_id_is_refused_until_the_import_is_undone(api):
    assert counts(mapped(SEPTEMBER, id=[], decimal=",", date_order="dmy", **SKAGEN)) == (1, 0, 0)
    assert refused(SEPTEMBER, id=["Ordre", "Linje"], timezone="UTC") == "id_changed"
    assert refused(SEPTEMBER.replace(b"Ordre", b"Ref"), id=["Ref", "Linje"]) == "id_changed"
    assert Mapping.objects.count() == 1
    undo(api)
    mapped(SEPTEMBER, id=["Ordre", "Linje"])
    assert current(api) == {"4500130|1": 1100}


def test_a_dead_letter_follows_its_mapping(api):
    mapped(
        danish(ROW.replace("DKFRC", "Fred"), "7" + ROW.replace("MGO", "#N/A")), decimal=",", date_order="dmy", **SKAGEN
    )
    mapped(SEPTEMBER, timezone="Asia/Singapore")
    mapped(danish("8" + ROW, header=DANISH_HEADER.replace("Havn", "Sted")), timezone="UTC")
    assert replay(api, letters(api)[1], patch={"Produkt": "MGO"}).status == 200
    alias = api.post("/aliases", {"field": "port", "spelling": "Fred", "value": "DKFRC"}).data["id"]
    assert api.post("/dead-letters/replay", {"filter": {"field": "port", "value": "Fred"}}).data["resolved"] == 1
    times = current(api, "tradedAtUtc")
    assert times["4500131|1"] == times["74500131|1"] == "2026-09-02T00:30:00+00:00"
    assert api.get(f"/aliases/{alias}/trades").data["tradeCount"] == 1


def test_lost_events_are_rebuilt_by_a_mapping_that_is_forgotten(api, command, settings, tmp_path):
    settings.BUNKERFLOW_HOME = tmp_path
    mapped(AUGUST, **SKAGEN)
    writer.catch_up()
    before = api.all("/trades")
    saving.forget(Mapping.objects.get().pk, "operator")
    LandedEvent.objects.all().delete()
    OutboxEntry.objects.all().delete()
    for day in (tmp_path / "lake").glob("dt=*"):
        shutil.rmtree(day)
    command("reconcile", "--repair")
    assert api.all("/trades") == before


def test_mapped_trades_are_reread_as_documents(api, command, configure):
    mapped(AUGUST, **SKAGEN)
    configure('[sources.skagen]\ndocument = "order"\ndefaults = { side = "sell" }')
    assert command("reread", "skagen", "--json").json["amended"] == 3
    assert set(current(api, "side").values()) == {"sell"}
    assert counts(imported(AUGUST, "skagen")) == (0, 3, 0)


def test_a_month_of_documents_gives_the_same_deals_as_by_configuration(api, command, configure):
    mapped((MONTH / "orders.csv").read_bytes(), "sample-orders", {"document": "order"})
    mapped((MONTH / "delivery-notes.csv").read_bytes(), "sample-deliveries")
    mapped((MONTH / "invoices.xlsx").read_bytes(), "sample-invoices", fees=["Barging"])
    assert letters(api) == []
    by_mapping = command("deals", "--json").json
    configure((MONTH / "bunkerflow.toml").read_text())
    Mapping.objects.all().delete()
    for source, name in {
        "orders": "orders.csv",
        "deliveries": "delivery-notes.csv",
        "invoices": "invoices.xlsx",
    }.items():
        assert imported((MONTH / name).read_bytes(), f"sample-{source}", reread=True)["accepted"] == 0
    assert command("deals", "--json").json == by_mapping


def test_a_source_keeps_its_kind_of_document(db, configure):
    configure('sources.erp.pull.url = "http://127.0.0.1:1/trades"')
    assert refused(AUGUST, source="erp", basis={"document": "delivery"}) == "document_changed"
    mapped(AUGUST, **SKAGEN)
    assert (
        refused(
            lines("BDN;IMO;Havn;Produkt;Mængde;Dato", "1;9074729;DKFRC;MGO;5;2026-08-01").encode(),
            basis={"document": "delivery"},
            id=["BDN"],
        )
        == "document_changed"
    )


def test_a_nested_records_dead_letter_follows_its_mapping(api):
    record = {"ordre": "A", "skib": {"nr": 9074729}, "havn": "Fred", "produkt": "MGO", "antal": 6, "pris": 815}
    mapped(json.dumps(record | {"dato": "2026-08-13"}).encode(), **SKAGEN)
    assert replay(api, patch={"port": "DKFRC"}).status == 200


@pytest.mark.parametrize("send", ["folder"], indirect=True)
def test_a_new_table_is_not_read_as_the_rest_of_a_file_that_has_been_mapped_since(api, send):
    assert "missing_columns" in send(AUGUST)
    mapped(AUGUST, "supplier", **SKAGEN)
    assert "columns_changed" in send(danish(ROW, header=DANISH_HEADER.replace("Mængde;Pris", "USD;Tons")))
    assert len(current(api)) == 3
