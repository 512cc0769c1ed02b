"""A source with history declares its kind of document."""

import json
from datetime import date

import pytest

from bunkerflow.contract.events import Channel
from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.parsing import parse_record
from landing import queries
from tests.support.letters import deliver, replay

ORDER = '[sources.desk]\ndocument = "order"\n'
SELLING = ORDER + 'defaults = { side = "sell" }\n'
TRADE = {"dealId": "ST-1", "Line": "1", "imo": "9074729", "port": "SGSIN", "grade": "VLSFO", "qty": "1000"}
TRADE |= {"price": "600", "counterparty": "Nordic", "tradeDate": "2026-07-28", "eta": "2026-08-08"}
FILE = """Deal ID;Line;IMO;Port;Grade;Qty;Price;Supplier;Customer;Trade date;ETA;Side
ST-1;1;9074729;SGSIN;VLSFO;1000;600;Us;Nordic;46231;46242;S
ST-2;1;9074729;SGSIN;MGO;80;790;Skagen;Us;46231;46242;B
"""


def send(*changes):
    records = [parse_record("desk", json.dumps(TRADE | each).encode(), "test") for each in changes]
    return [result.code or result.outcome.value for result in ingest(records, Channel.STREAM, "test")]


def current(*columns):
    return sorted(queries.current_trades({}).values_list(*columns))


@pytest.mark.parametrize("setting", ["", 'on_change = "hold"', 'id = ["dealId", "Line"]'])
@pytest.mark.parametrize("version", [{}, {"sourceVersion": 3}])
def test_the_same_record_amends_once(db, configure, setting, version):
    send(version)
    configure(SELLING + setting)
    assert send(version, version) + send(version) == ["Amended", "Duplicate", "Duplicate"]
    assert current("source_record_id", "side", "revision") == [("ST-1", "sell", 2)]


def test_the_usual_rules_hold_afterwards(db, configure):
    send({"qty": "900"}, {})
    configure(SELLING)
    assert send({"qty": "900"}, {}, {"qty": "900"}) == ["possible_replay", "Amended", "possible_replay"]
    assert send({"dealId": "ST-2"}) == ["normalization_failed"]
    configure(SELLING + 'on_change = "hold"')
    assert send({"eta": "2026-08-09"}) == ["change_held"]


def test_versions_that_were_duplicates_end_at_the_latest(db, configure):
    versions = [{"sourceVersion": 1}, {"sourceVersion": 2, "eta": "2026-08-09"}]
    send(*versions)
    configure(SELLING)
    assert send(*versions, *versions) == ["Amended", "Amended", "Stale", "Duplicate"]


def test_a_record_without_a_side_is_not_rejected_for_coming_again(db, configure):
    send({})
    configure(ORDER)
    assert send({}, {"qty": "5"}) == ["Duplicate", "normalization_failed"]


def test_a_trade_keeps_its_id_when_its_record_gets_another(db, configure):
    send({})
    configure(SELLING + 'id = ["dealId", "Line"]')
    assert send({"Line": "2", "grade": "MGO"}, {"qty": "990"}) == ["Accepted", "Amended"]
    assert send({"grade": "HSFO"}, {"Line": "3"}) == ["Amended", "Accepted"]
    assert send({"status": "void"}) == ["Cancelled"]
    assert current("source_record_id") == [("ST-1|2",), ("ST-1|3",)]


@pytest.mark.parametrize("way", ["import", "reread"])
def test_a_file_is_read_again(command, configure, tmp_path, way):
    (path := tmp_path / "desk.csv").write_text(FILE)
    importing = "import_file", str(path), "--source", "desk"
    assert command(*importing).status == 0
    configure(ORDER + 'id = ["Deal ID", "Line"]')
    for arguments in [importing if way == "import" else ("reread", "desk"), ("reread", "desk"), importing]:
        assert command(*arguments).status == 0
        assert current("source_record_id", "revision", "counterparty") == [("ST-1", 2, "Nordic"), ("ST-2", 2, "Skagen")]
    assert {str(day) for (day,) in current("delivery_date")} == {"2026-08-08"}
    assert not DeadLetter.objects.exists()


def test_rereading_keeps_corrections_and_names_what_it_leaves(api, command, configure):
    api.push("1", port="nowhere", side="S")
    api.push("2", side="both")
    assert replay(api, patch={"port": "NLRTM"}).status < 300
    configure(ORDER)
    assert "1, because it is not a valid document" in command("reread", "desk").error
    assert current("source_record_id", "side")[0] == ("1", "sell")
    assert current("source_record_id", "port")[0] == ("1", "NLRTM")


def correct(api, **patch):
    return api.post("/trades/desk/ST-1/correct", {"patch": patch, "reason": "See the BDN"}).verdict


@pytest.mark.parametrize("setting", ["", 'defaults = { side = "buy" }', 'on_change = "hold"'])
def test_a_corrected_trade_gains_its_record_s_fields_and_stays_corrected(api, command, configure, setting):
    record = TRADE | {"sourceRecordId": "ST-1", "side": "sell"}
    deliver(record, source="desk")
    correct(api, quantityMt=480)
    configure(ORDER + setting)

    assert [command("reread", "desk", "--json").json["amended"] for _ in range(2)] == [1, 0]

    assert deliver(record, source="desk") + send(record, record | {"qty": "1000.0"}) == ["Duplicate"] * 3
    assert current("side", "quantity_mt", "delivery_date") == [("sell", 480, date(2026, 8, 8))]
    assert deliver(record | {"eta": "2026-08-09"}, source="desk") == ["change_held" if "hold" in setting else "Amended"]
    assert command("reconcile").status == 0


def test_a_trade_that_an_undo_restored_gains_its_record_s_fields(api, command, configure):
    for tonnes in ("1000", "900"):
        api.post("/ingest/file?sourceSystem=desk", [TRADE | {"side": "sell", "qty": tonnes}])
    api.post(f"/imports/{api.all('/imports')[0]['id']}/undo", {"reason": "The wrong file"})
    configure(ORDER)

    assert command("reread", "desk").status == 0
    assert current("side", "quantity_mt", "delivery_date") == [("sell", 1000, date(2026, 8, 8))]


def test_a_trade_whose_record_has_no_side_can_be_given_one(api, configure):
    send({})
    configure(ORDER)
    assert [correct(api, quantityMt=480), correct(api, side="sell")] == ["Amended"] * 2
    assert current("document", "side", "quantity_mt") == [("order", "sell", 480)]


def test_a_repair_holds_after_its_trade_is_read_again(api, command, configure):
    record = {"sourceRecordId": "ST-1", "side": "sell", "port": "Rdam", "counterparty": None}
    record |= {"supplier": "Us", "customer": "Nordic"}
    send(record)
    replay(api, patch={"port": "NLRTM", "qty": 100})
    api.post("/aliases", {"field": "port", "spelling": "Rdam", "value": "NLRTM"})
    configure(ORDER)

    assert command("reread", "desk").status == 0

    assert send(record) == ["Duplicate"]
    assert current("side", "quantity_mt", "counterparty") == [("sell", 100, "Nordic")]


def test_an_invoice_whose_rate_may_have_been_corrected_is_left_and_named(api, command, configure):
    send({"side": "sell", "currency": "EUR", "fxRateToUsd": "1.1", "amount": "590000"})
    correct(api, fxRateToUsd=1.2)
    configure('[sources.desk]\ndocument = "invoice"')

    left = command("reread", "desk")

    assert (left.status, "Correct its amountUsd" in left.output) == (1, True)
    assert correct(api, side="sell", amountUsd=708000) == "Amended"


def test_reading_again_does_not_keep_an_import_from_being_undone(api, command, configure):
    for tonnes in ("1000", "900"):
        api.post("/ingest/file?sourceSystem=desk", [TRADE | {"side": "sell", "qty": tonnes}])
    configure(ORDER)

    for run, left in zip(api.all("/imports"), [[("ST-1", 1000)], []], strict=True):
        assert command("reread", "desk").status == 0
        assert api.post(f"/imports/{run['id']}/undo", {"reason": "The wrong file"}).data["leftAlone"] == []
        assert current("source_record_id", "quantity_mt") == left
