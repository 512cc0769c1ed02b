"""An empty, older or other database beside a fuller lake."""

import shutil
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from django.apps import apps
from django.db import transaction

from bunkerflow.contract.events import event_id
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.runtime import follower
from landing.lake import layout, tie, writer
from landing.lake.accounting import Unaccounted
from landing.lake.folder import Folder
from landing.models import LandedEvent, Landing
from tests.conftest import empty_tables
from tests.support.trades import lake_rows, submission

PART = "dt=2026-08-01/part-00000.parquet"
MARKER = f"dt=2026-08-01/{tie.MARKER}"


@pytest.fixture
def lake(db, settings, tmp_path):
    settings.BUNKERFLOW_HOME = tmp_path
    return Path(settings.BUNKERFLOW_LAKE)


def back_up():
    """Returns the function that restores."""
    tables = [model for app in ("ingestion", "landing", "messaging") for model in apps.get_app_config(app).get_models()]
    saved = {model: list(model.objects.all()) for model in tables}

    @transaction.atomic
    def restore():
        empty_tables()
        for model, rows in saved.items():
            model.objects.bulk_create(rows)

    return restore


def write(api, record_id, *quantities, **changes):
    for quantity in quantities:
        assert api.push(record_id, quantityMt=quantity, **changes).status == 202
    writer.catch_up()


def history(lake, record_id="a"):
    rows = sorted((row for row in lake_rows(lake) if row["SourceRecordId"] == record_id), key=lambda r: r["Revision"])
    return [row["QuantityMt"] for row in rows]


def contents(lake):
    return {path: path.read_bytes() for path in lake.rglob("*") if path.is_file()}


def assert_stopped(lake, command, api):
    before = contents(lake)
    with pytest.raises(Unaccounted, match=r"DATABASE_URL.*move_database.*reconcile --repair"):
        writer.catch_up()
    assert api.metric("bunkerflow_lake_stopped") == 1
    assert command("write_lake", "--rebuild").status == 1
    assert command("reconcile").status == command("reconcile", "--from", "2030-01-01").status == 1
    assert contents(lake) == before


@pytest.mark.parametrize("traded_at", ["2026-08-01", "2026-09-09", None])
@pytest.mark.parametrize("is_marked", [True, False])
def test_an_empty_database_overwrites_nothing_and_can_take_all_back(api, lake, command, traded_at, is_marked):
    api.post("/ingest/batch", [submission(str(number)) for number in range(50)])
    api.push("7", status="cancelled")
    writer.catch_up()
    before = lake_rows(lake)
    empty_tables()
    if not is_marked:
        (lake / MARKER).unlink()
    if traded_at:
        api.push("new", tradedAtUtc=traded_at)
    assert_stopped(lake, command, api)

    ran = command("reconcile", "--repair", "--json")
    assert (ran.status, ran.json["repairs"]["takenBack"], ran.json["repairs"]["setAside"]) == (0, 51, [])
    assert sorted(map(str, before)) == sorted(str(row) for row in lake_rows(lake) if row["SourceRecordId"] != "new")
    assert len(lake_rows(lake)) == api.get("/health/ready").data["landedEvents"] == 51 + bool(traded_at)
    assert (api.push("3").verdict, api.metric("bunkerflow_lake_stopped")) == ("Duplicate", 0)
    assert len(api.get("/trades/desk/7").data["revisions"]) == 2


def test_after_a_restore_the_next_amendment_gets_a_new_id(api, lake, command):
    write(api, "a", 1)
    restore = back_up()
    write(api, "a", 2, tradedAtUtc="2026-08-05")
    restore()
    assert_stopped(lake, command, api)
    assert command("reconcile", "--repair").status == 0
    assert api.push("a", quantityMt=3).data["eventId"] == event_id("desk", "a", 3)
    writer.catch_up()
    assert (history(lake), command("reconcile").status) == ([1, 2, 3], 0)


@pytest.mark.parametrize(
    ("sent_since", "expected"),
    [
        ([9], [1, 2, 3, 9]),
        ([7, 8, 9], [1, 2, 3, 7, 8, 9]),
        ([2], [1, 2, 3]),
        ([3], [1, 2, 3]),
        ([2, 3], [1, 2, 3]),
        ([2, 9], [1, 2, 3, 9]),
        ([3, 9], [1, 2, 3, 9]),
        ([9, 3], [1, 2, 3, 9, 3]),
    ],
)
def test_ids_that_were_given_out_again_lose_neither_change(api, lake, command, sent_since, expected):
    write(api, "a", 1)
    restore = back_up()
    write(api, "a", 2, 3)
    restore()
    for quantity in sent_since:
        api.push("a", quantityMt=quantity)
    assert_stopped(lake, command, api)
    assert command("reconcile", "--repair").status == 0
    assert history(lake) == expected
    assert [trade["payload"]["quantityMt"] for trade in api.all("/trades")] == expected[-1:]
    assert len(api.get("/trades/desk/a").data["revisions"]) == len(expected)


@pytest.mark.parametrize(
    "change",
    [
        {"TotalUsd": Decimal(5)},
        {"EventId": event_id("desk", "z", 1)},
        {"VesselImo": "9074728"},
        {"Port": None},
        {"Product": "WATER"},
        {"Channel": "Post"},
        {"Counterparty": "a\0b"},
        {"SourceRecordId": "a\0b"},
        {"SchemaVersion": 2},
        {"QuantityMt": Decimal(-2), "TotalUsd": Decimal(-1200)},
    ],
    ids=str,
)
def test_an_unsound_row_is_set_aside_and_not_taken_back(api, lake, command, change):
    write(api, "a", 1)
    restore = back_up()
    write(api, "a", 2, 3)
    restore()
    rows = [row | change if row["Revision"] == 2 else row for row in lake_rows(lake)]
    pq.write_table(pa.Table.from_pylist(rows, layout.SCHEMA), lake / PART)
    ran = command("reconcile", "--repair", "--json")
    assert (ran.status, ran.json["repairs"]["notTakenBack"], history(lake)) == (1, [PART], [1, 3])
    assert pq.ParquetFile(ran.json["repairs"]["setAside"][0]).read().to_pylist() == rows
    assert ran.json["lake"]["totalMt"] == 3


def test_a_backup_that_is_behind_only_in_its_bookkeeping_carries_on(api, lake, command, monkeypatch):
    monkeypatch.setattr(writer, "FULL_PART_ROWS", 1)
    monkeypatch.setattr(follower, "_ROWS_PER_ROUND", 1)
    for quantity in (1, 2, 3):
        api.push("a", quantityMt=quantity)
    restore = back_up()
    writer.catch_up()
    restore()
    monkeypatch.setattr(follower, "_ROWS_PER_ROUND", 100)
    writer.catch_up()
    assert (history(lake), command("reconcile").status) == ([1, 2, 3], 0)


def test_a_new_or_older_lake_is_filled_by_itself(api, lake, command, tmp_path):
    write(api, "a", 1)
    shutil.copytree(lake, tmp_path / "older")
    write(api, "b", 1, tradedAtUtc="2026-08-02")
    for older in (True, False):
        shutil.rmtree(lake)
        if older:
            shutil.copytree(tmp_path / "older", lake)
        writer.catch_up()
        assert (len(lake_rows(lake)), command("reconcile").status) == (2, 0)


def test_a_crash_before_the_lake_has_the_token_needs_no_survey(api, lake, monkeypatch):
    write(api, "a", 1)
    api.push("a", quantityMt=2)
    monkeypatch.setattr(tie, "survey", None)
    for _ in range(2):
        with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):  # noqa: PT012
            crash.setattr(Folder, "replace", lambda *_: 1 / 0)
            writer.FOLLOWER.step()
    writer.FOLLOWER.step()
    assert history(lake) == [1, 2]


def test_rows_slipped_into_a_tied_lake_are_neither_cut_off_nor_taken_in(api, lake, command):
    write(api, "a", 1)
    restore, token = back_up(), (lake / MARKER).read_bytes()
    write(api, "b", 1)
    restore()
    (lake / MARKER).write_bytes(token)
    api.push("c")
    with pytest.raises(Unaccounted):
        writer.FOLLOWER.step()
    assert history(lake, "b") == [1]
    repairs = command("reconcile", "--repair", "--json").json["repairs"]
    assert (repairs["takenBack"], len(repairs["setAside"]), len(lake_rows(lake))) == (0, 1, 2)


@pytest.mark.parametrize("harm", [lambda rows: rows.delete(), lambda rows: rows.update(quantity_mt=7)])
def test_a_damaged_store_never_replaces_the_lake(api, lake, command, harm):
    write(api, "a", 1, 2)
    OutboxEntry.objects.all().delete()
    harm(LandedEvent.objects.filter(revision=2))
    before = contents(lake)
    assert "query store is not sound" in command("write_lake", "--rebuild").error
    with pytest.raises(Unaccounted):
        writer.rebuild()
    assert contents(lake) == before
    assert (command("reconcile", "--repair").status, history(lake)) == (0, [1, 2])


def test_a_rebuild_keeps_the_events_of_a_lost_landing(api, lake, command):
    write(api, "a", 1, 2)
    Landing.objects.all().delete()
    assert (command("write_lake", "--rebuild").status, history(lake)) == (0, [1, 2])


def test_plain_readers_meet_only_the_events(api, lake):
    write(api, "a", 1)
    assert (lake / MARKER).exists()
    assert ds.dataset(lake).count_rows() == pq.read_table(lake).num_rows == len(list(lake.rglob("*.parquet"))) == 1
    reader = duckdb.connect(config={"autoinstall_known_extensions": False})
    for path in (lake, lake / "**/*.parquet", lake / "*/*", lake / "**"):
        assert reader.sql(f"SELECT count(dt) FROM read_parquet('{path}')").fetchall() == [(1,)]


def test_a_copy_of_the_database_that_takes_the_lake_over_unties_the_original(api, lake, command):
    write(api, "a", 1)
    api.push("b", tradedAtUtc="2026-07-01")
    copy = back_up()
    writer.catch_up()
    original = back_up()
    copy()
    write(api, "c", 1, tradedAtUtc="2026-09-09")
    original()
    assert_stopped(lake, command, api)
