import json
import shutil
import threading
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.db import connection, transaction
from django.db.models import F

from bunkerflow.contract.events import event_id
from bunkerflow.database import blobs
from bunkerflow.messaging import relay
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from bunkerflow.messaging.streams import gaps
from bunkerflow.orders.models import Workflow
from ingestion.models import Batch, Revision
from landing import housekeeping, retention
from landing.lake import layout, writer
from landing.models import LakeDate, LandedEvent, Landing, Reconciliation
from landing.reconcile import check, unreadable
from landing.reconcile.findings import EVERY_DATE
from landing.reconcile.unreadable import scan_the_long
from tests.support.trades import lake_rows, submission, trade

A, B, MOVED, CANCELLATION = (event_id("desk", *each) for each in [("a", 1), ("b", 1), ("c", 2), ("d", 2)])
FIRST_OF_AUGUST = {A, B, event_id("desk", "c", 1)}
PART = "dt=2026-08-01/part-00000.parquet"


@pytest.fixture
def lake(api, settings, tmp_path):
    """Three current trades. One has moved to another date, and a fourth is cancelled."""
    settings.BUNKERFLOW_HOME = tmp_path
    api.post("/ingest/batch", [submission("a", quantityMt="850.505"), submission("b"), submission("c")])
    api.push("c", tradedAtUtc="2026-08-02T01:00:00Z", quantityMt="0.001")
    api.push("d", tradedAtUtc="2026-08-03T01:00:00Z")
    api.push("d", status="cancelled")
    writer.catch_up()
    return Path(settings.BUNKERFLOW_LAKE)


def found(ran):
    assert ran.status == (1 if ran.json["findings"] else 0)
    return {(each["code"], each["store"], each["eventId"]) for each in ran.json["findings"]}


def change(path, column, value, kind=None):
    table = pq.ParquetFile(path).read()
    values = [
        value if id == A else old
        for id, old in zip(table["EventId"].to_pylist(), table[column].to_pylist(), strict=True)
    ]
    changed = pa.array(values, table[column].type)
    pq.write_table(table.set_column(table.column_names.index(column), column, changed.cast(kind or changed.type)), path)


def test_sound_stores_agree_to_the_kilogram_and_the_cent(lake, command, api):
    ran = command("reconcile", "--json")
    totals = {"events": 6, "trades": 3, "totalMt": Decimal("1850.506"), "totalUsd": Decimal("1110303.60")}
    assert found(ran) == set()
    assert (ran.json["ok"], ran.json["accepted"], ran.json["queryStore"], ran.json["lake"]) == (True, 6, totals, totals)
    assert api.metric("bunkerflow_reconcile_discrepancies") == 0
    assert "1,110,303.60" in command("reconcile").output


def test_an_empty_installation_is_sound(command):
    assert found(command("reconcile", "--repair", "--json")) == set()


def each(code, store, ids):
    return {(code, store, id) for id in ids}


FOREIGN = {("foreign_file", "lake", None)}
DAMAGE = {
    "a file is deleted": (lambda lake: (lake / PART).unlink(), each("missing", "lake", FIRST_OF_AUGUST)),
    "a date is deleted": (lambda lake: shutil.rmtree(lake / "dt=2026-08-02"), {("missing", "lake", MOVED)}),
    "a file is copied": (
        lambda lake: shutil.copy(lake / PART, lake / "dt=2026-08-01/copy.parquet"),
        each("doubled", "lake", FIRST_OF_AUGUST),
    ),
    "a file is copied to another date": (
        lambda lake: shutil.copytree(lake / "dt=2026-08-02", lake / "dt=2026-09-09"),
        {("doubled", "lake", MOVED), ("different", "lake", MOVED)},
    ),
    "a folder is copied": (
        lambda lake: shutil.copytree(lake / "dt=2026-08-02", lake / "dt=2026-08-02 - Copy"),
        {("doubled", "lake", MOVED)} | FOREIGN,
    ),
    "a file is cut short": (
        lambda lake: (lake / PART).write_bytes((lake / PART).read_bytes()[:900]),
        each("missing", "lake", FIRST_OF_AUGUST) | FOREIGN,
    ),
    "a file is saved with other types": (
        lambda lake: change(lake / PART, "QuantityMt", Decimal(7), pa.float64()),
        {("different", "lake", A)} | FOREIGN,
    ),
    "a row is given another id": (
        lambda lake: change(lake / PART, "EventId", "forged"),
        {("missing", "lake", A), ("never_accepted", "lake", "forged")},
    ),
    "a landed row is deleted": (
        lambda lake: LandedEvent.objects.filter(pk__in=[B, CANCELLATION]).delete(),
        each("missing", "queryStore", [B, CANCELLATION]),
    ),
    "a landed row is changed": (
        lambda lake: LandedEvent.objects.filter(pk=B).update(total_usd=F("total_usd") + Decimal("0.01")),
        {("different", "queryStore", B)},
    ),
    "a landed row gains a document's value": (
        lambda lake: LandedEvent.objects.filter(pk=B).update(invoice_number="7"),
        {("different", "queryStore", B)},
    ),
    "a landed row is deleted after its outbox entry": (
        lambda lake: [OutboxEntry.objects.all().delete(), LandedEvent.objects.filter(pk=B).delete()],
        {("missing", "queryStore", B)},
    ),
    "both copies are lost": (
        lambda lake: [shutil.rmtree(lake / "dt=2026-08-02"), LandedEvent.objects.filter(pk=MOVED).delete()],
        {("missing", "queryStore", MOVED), ("missing", "lake", MOVED)},
    ),
}


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_is_named_and_mended(lake, command, api, what):
    def contents():
        return api.all("/events"), sorted(lake_rows(lake), key=str), api.get("/health/ready").data

    sound, (damage, expected) = contents(), DAMAGE[what]
    damage(lake)
    assert found(command("reconcile", "--json")) == expected
    assert api.metric("bunkerflow_reconcile_discrepancies") >= len(expected)
    assert found(command("reconcile", "--repair", "--json")) == set()
    assert contents() == sound
    api.push("later")
    writer.catch_up()
    assert found(command("reconcile", "--json")) == set()


def test_a_row_that_is_twice_in_one_file_is_one_finding(lake, command):
    table = pq.ParquetFile(lake / PART).read()
    pq.write_table(pa.concat_tables([table, table.slice(0, 1)]), lake / PART)
    report = command("reconcile", "--json").json
    assert (report["discrepancies"], [each["code"] for each in report["findings"]]) == (1, ["doubled"])


@pytest.mark.long
def test_a_change_to_any_column_is_noticed(lake, command):
    original, [other] = (lake / PART).read_bytes(), [row for row in lake_rows(lake) if row["EventId"] == MOVED]
    for column in layout.SCHEMA.names[1:]:
        value = other[column]
        for changed in (None, value + "x" if isinstance(value, str) else value + 1 if "Utc" not in column else value):
            change(lake / PART, column, changed)
            assert found(command("reconcile", "--json")) == {("different", "lake", A)}, column
            (lake / PART).write_bytes(original)


def test_the_text_names_the_event_and_its_trade(lake, command):
    LandedEvent.objects.filter(pk=B).delete()
    ran = command("reconcile")
    assert f"{B}: desk:b revision 1 is not in the query store" in ran.output
    assert (ran.status, ran.error) == (1, "Discrepancies: 1. To mend them: bunkerflow reconcile --repair")


def test_a_range_of_dates_is_judged_alone_and_not_recorded(lake, command):
    shutil.rmtree(lake / "dt=2026-08-02")
    first = command("reconcile", "--to", "2026-08-01", "--json")
    assert (found(first), first.json["accepted"], first.json["lake"]["trades"]) == (set(), 3, 2)
    assert found(command("reconcile", "--from", "2026-08-02", "--json")) == {("missing", "lake", MOVED)}
    assert not Reconciliation.objects.exists()
    assert command("reconcile", "--from", "2026-08-02", "--to", "2026-08-01").error == "--from is after --to."


def test_a_batch_must_account_for_all_that_it_received(lake, command):
    Batch.objects.filter(received=3).update(received=4)
    [finding] = command("reconcile", "--json").json["findings"]
    assert finding["message"].endswith("received 4 records, but judged 3.")


def test_a_repair_destroys_no_trace_of_an_event_that_the_ledger_lacks(lake, command):
    Revision.objects.filter(record_id="a").delete()
    LandedEvent.objects.filter(pk=A).delete()
    Revision.objects.filter(record_id="b").delete()
    ran = command("reconcile", "--repair", "--json")
    assert found(ran) == {("miscounted", "batches", None)} | {("never_accepted", s, B) for s in ("lake", "queryStore")}
    [kept] = ran.json["repairs"]["setAside"]
    assert A in pq.ParquetFile(kept).read()["EventId"].to_pylist()


def test_what_is_on_its_way_is_no_discrepancy(lake, command, api, monkeypatch):
    api.push("landed only")
    monkeypatch.setattr(relay, "deliver_now", lambda *_, **__: None)
    api.push("in the outbox")
    ran = command("reconcile", "--json")
    assert (found(ran), ran.json["onTheirWay"]) == (set(), 2)


@pytest.mark.long
def test_live_load_raises_no_false_alarm(lake, command, api):
    done = threading.Event()

    def repeat(step):
        number = 0
        while not done.wait(0.002):
            step(number := number + 1)
        connection.close()

    steps = [lambda n: api.push(str(n % 40), sourceVersion=n, quantityMt=n), lambda _: writer.FOLLOWER.step()]
    threads = [threading.Thread(target=repeat, args=[step]) for step in steps]
    for thread in threads:
        thread.start()
    try:
        sizes = set()
        while len(sizes) < 12:
            ran = command("reconcile", "--json")
            assert found(ran) == set()
            sizes.add(ran.json["accepted"])
    finally:
        done.set()
        for thread in threads:
            thread.join()


def test_the_schedule_reconciles_once_an_hour(lake):
    (lake / PART).unlink()
    housekeeping.reconcile_if_due()
    housekeeping.reconcile_if_due()
    result = Reconciliation.objects.get()
    assert (result.accepted, result.discrepancies, len(result.examples)) == (6, 3, 3)


def test_events_gone_from_every_store_are_rebuilt_from_their_raw_input(lake, command, api, tmp_path):
    row = trade(sourceRecordId="e", quantityMt="1,250", tradedAtUtc="02/08/2026")
    (tmp_path / "a.csv").write_text(f"{';'.join(row)}\n{';'.join(row.values())}\n")
    options = ["--source", "file", "--decimal", ",", "--date-order", "dmy"]
    assert command("import_file", tmp_path / "a.csv", *options, "--json").json["accepted"] == 1
    sound = api.all("/events"), sorted(lake_rows(lake), key=str)
    shutil.rmtree(lake)
    OutboxEntry.objects.all().delete()
    LandedEvent.objects.all().delete()
    assert found(command("reconcile", "--repair", "--json")) == set()
    assert (api.all("/events"), sorted(lake_rows(lake), key=str)) == sound


def test_raw_input_that_gives_other_content_is_not_used(lake, command):
    shutil.rmtree(lake / "dt=2026-08-02")
    OutboxEntry.objects.all().delete()
    LandedEvent.objects.filter(pk=MOVED).delete()
    other = blobs.pack([("a test", json.dumps(submission("c", quantityMt="7")).encode())])
    Batch.objects.filter(revisions__record_id="c", revisions__number=2).update(raw_records=other)
    assert found(command("reconcile", "--repair", "--json")) == {("missing", s, MOVED) for s in ("queryStore", "lake")}


def spoil(table, column, value):
    with connection.cursor() as cursor:
        row = "rowid" if connection.vendor == "sqlite" else "ctid"
        cursor.execute(f'UPDATE {table} SET "{column}" = {value} WHERE {row} = (SELECT min({row}) FROM {table})')


def assert_named(ran, table, column):
    assert ran.status == 1
    assert any(f"{table}.{column} " in each["message"] for each in ran.json["findings"] if each["code"] == "unreadable")


SPOILT = {
    "sqlite": [
        ("landing_landedevent", "quantity_mt", "'abc'"),
        ("landing_landedevent", "total_usd", "1e300"),
        ("landing_landedevent", "occurred_at_utc", "'2026-13-45 00:00:00'"),
        ("landing_landedevent", "traded_at_utc", "'soon'"),
        ("landing_landedevent", "event_id", "'not an id'"),
        ("landing_landedevent", "counterparty", "CAST(x'ff00fe' AS text)"),
        ("landing_landing", "written_at", "'2026-13-45 00:00:00'"),
        ("ingestion_batch", "raw_records", "x'0102'"),
        ("messaging_outboxentry", "messages", "'text'"),
    ],
    "postgresql": [
        ("landing_landedevent", "quantity_mt", "'NaN'"),
        ("landing_landedevent", "traded_at_utc", "'infinity'"),
        ("landing_landing", "written_at", "'0044-03-15 BC'"),
        ("ingestion_batch", "raw_records", "'junk'"),
        ("messaging_outboxentry", "messages", "'junk'"),
    ],
}


@pytest.mark.long
def test_an_unreadable_value_is_named_and_mended(lake, command, api):
    sound = api.all("/events"), sorted(lake_rows(lake), key=str)
    for table, column, value in SPOILT[connection.vendor]:
        spoil(table, column, value)
        assert_named(command("reconcile", "--json"), table, column)
        assert found(command("reconcile", "--repair", "--json")) == set(), column
        assert (api.all("/events"), sorted(lake_rows(lake), key=str)) == sound


@pytest.mark.only_on("sqlite")
@pytest.mark.long
def test_no_kind_of_column_that_is_spoilt_gives_a_traceback(lake, command, api, monkeypatch):
    api.push("rejected", port="Spore")
    api.post("/api/v1/workflows", {"correlationId": "1", "payload": {}})
    command("reconcile")
    models = [Batch, Revision, LandedEvent, Landing, LakeDate, OutboxEntry, DeadLetter, Reconciliation, Workflow]
    for model in models:
        for field in {field.get_internal_type(): field for field in model._meta.concrete_fields}.values():
            if field.get_internal_type() == "BigAutoField" or field.name == "landing":  # neither is read
                continue
            table, value = model._meta.db_table, "CAST(x'31ff' AS text)"
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("PRAGMA ignore_check_constraints = ON")
                spoil(table, field.column, value)
                cursor.execute("PRAGMA ignore_check_constraints = OFF")
                # The scan's own thread would not see this transaction.
                monkeypatch.setattr(unreadable, "scan_the_long", scan_the_long().copy)
                with check.judged(EVERY_DATE) as sheet:
                    assert f"{table}.{field.name} " in str(list(sheet.findings())), field
                retention.prune(0)
                transaction.set_rollback(True)


def test_a_deleted_letter_is_named_until_it_is_back_or_its_loss_is_on_record(lake, command, api):
    api.push("x", port="Spore")
    DeadLetter.objects.all().delete()
    [finding] = command("reconcile", "--json").json["findings"]
    assert (finding["code"], finding["store"], "desk:x" in finding["message"]) == ("missing", "deadLetters", True)
    api.push("x", port="Spore")
    assert command("reconcile").status == 0
    DeadLetter.objects.all().delete()
    assert command("reconcile", "--repair").status == 0
    [letter] = api.all("/dead-letters", state="open")
    assert (letter["sourceRecordId"], letter["code"]) == ("x", "letter_deleted")
    assert api.post(f"/dead-letters/{letter['id']}/replay", {}).status < 500


def test_an_unacknowledged_kafka_gap_fails_it(lake, command, monkeypatch):
    monkeypatch.setattr(gaps, "unacknowledged_messages", lambda: ["Offsets 5 to 9 were dropped."])
    assert found(command("reconcile", "--json")) == {("kafka_gap", "kafka", None)}
    assert command("reconcile").error.endswith("bunkerflow gaps")
