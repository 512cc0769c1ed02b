import errno
import os
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow.dataset as ds
import pytest

from bunkerflow.contract.events import Channel, Event
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.models import Lease
from landing import store
from landing.lake import layout, tie, writer
from landing.lake.folder import Folder
from landing.models import LakeDate
from tests.support.trades import lake_rows, submission


@pytest.fixture
def lake(db, settings, tmp_path):
    settings.BUNKERFLOW_HOME = tmp_path
    return Path(settings.BUNKERFLOW_LAKE)


def record_ids(lake):
    return sorted(row["SourceRecordId"] for row in lake_rows(lake))


def files(lake):
    return sorted(str(path.relative_to(lake)) for path in lake.rglob("*") if path.is_file() and path.name != tie.MARKER)


def test_a_row_holds_the_event_exactly_under_its_utc_date(api, lake):
    reply = api.push(quantityMt="850.505", priceUsdPerMt="612.2501", tradedAtUtc="2026-08-02T01:30:00.000001+02:00")
    writer.catch_up()
    assert files(lake) == ["dt=2026-08-01/part-00000.parquet"]
    [row], [event] = ds.dataset(lake).to_table().to_pylist(), api.all("/events")
    traded_at = datetime(2026, 8, 1, 23, 30, 0, 1, UTC)
    assert row == {
        "EventId": reply.data["eventId"],
        "EventType": "bunker.trade.recorded",
        "SchemaVersion": 1,
        "SourceSystem": "desk",
        "SourceRecordId": "1",
        "Revision": 1,
        "Channel": "Api",
        "OccurredAtUtc": traded_at,
        "IngestedAtUtc": datetime.fromisoformat(event["ingestedAtUtc"]),
        "TradeReference": "T-1",
        "VesselImo": "9074729",
        "Port": "SGSIN",
        "Product": "VLSFO",
        "QuantityMt": Decimal("850.505"),
        "PriceUsdPerMt": Decimal("612.2501"),
        "TotalUsd": Decimal("520721.77"),
        "Counterparty": "Skagen Marine Fuels",
        "TradedAtUtc": traded_at,
    }


def test_single_pushes_fill_one_part_before_the_next(api, lake, monkeypatch):
    monkeypatch.setattr(writer, "FULL_PART_ROWS", 10)
    for number in range(25):
        api.push(f"{number:02}")
        writer.FOLLOWER.step()
    assert len(files(lake)) == 3
    assert record_ids(lake) == [f"{number:02}" for number in range(25)]


@pytest.mark.parametrize("rows_per_part", [1, 100])
def test_a_crash_before_the_bookkeeping_doubles_nothing(api, lake, monkeypatch, rows_per_part):
    monkeypatch.setattr(writer, "FULL_PART_ROWS", rows_per_part)
    api.push("a")
    writer.FOLLOWER.step()
    api.push("b")
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):  # noqa: PT012
        crash.setattr(tie, "settle", lambda: 1 / 0)
        writer.FOLLOWER.step()
    assert record_ids(lake) == ["a", "b"]
    api.push("c")
    writer.FOLLOWER.step()
    assert record_ids(lake) == ["a", "b", "c"]


def test_a_full_disk_delays_the_lake_and_loses_nothing(api, lake, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    api.push("a")
    writer.FOLLOWER.step()
    api.push("b")
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_space)
        with pytest.raises(Outage, match="No space left"):
            writer.FOLLOWER.step()
    assert (files(lake), record_ids(lake)) == (["dt=2026-08-01/part-00000.parquet"], ["a"])
    assert api.metric("bunkerflow_lake_backlog_events") == 1
    writer.FOLLOWER.step()
    assert record_ids(lake) == ["a", "b"]


def test_a_writer_paused_past_its_lease_undoes_the_harm_it_did(api, lake, monkeypatch):
    replace = Folder.replace

    def pause_then_replace(*arguments):
        if arguments[1].endswith(tie.MARKER):
            return replace(*arguments)
        monkeypatch.setattr(Folder, "replace", replace)
        Lease.objects.all().delete()
        api.push("b")
        writer.FOLLOWER.step()
        return replace(*arguments)

    api.push("a")
    monkeypatch.setattr(Folder, "replace", pause_then_replace)
    with pytest.raises(leases.LeaseLost):
        writer.FOLLOWER.step()
    writer.FOLLOWER.step()
    assert record_ids(lake) == ["a", "b"]


def test_a_damaged_last_part_is_made_again_before_it_is_added_to(api, lake):
    api.push("a")
    writer.FOLLOWER.step()
    (lake / layout.part_name(date(2026, 8, 1), 0)).write_bytes(b"PAR1")
    api.push("b")
    writer.FOLLOWER.step()
    assert record_ids(lake) == ["a", "b"]


def test_a_rebuild_makes_the_same_rows_and_removes_all_others(api, lake, command, monkeypatch):
    monkeypatch.setattr(writer, "FULL_PART_ROWS", 4)
    times = [f"2026-08-0{1 + number % 2}T0{number % 3}:00:00Z" for number in range(30)]
    api.post("/ingest/batch", [submission(str(number), tradedAtUtc=time) for number, time in enumerate(times)])
    writer.catch_up()
    before = sorted(lake_rows(lake), key=str)
    (lake / "dt=2026-08-01").rename(lake / "dt=2020-01-01")
    assert command("write_lake", "--rebuild").output.endswith("Dates: 2.\n")
    assert sorted(lake_rows(lake), key=str) == before

    shutil.rmtree(lake)
    LakeDate.objects.all().delete()
    command("write_lake", "--rebuild")
    assert sorted(lake_rows(lake), key=str) == before


def test_text_that_looks_like_null_or_like_csv_stays_text(lake):
    """Some of it is refused today, but an earlier release may have stored it."""
    awkward = ["NULL", "N/A", "\\N", "\\.", 'say "a, b"', "50% %s", "Ærø 船", "007"]
    store.land(Event.of("desk", text, 1, None, Channel.API, datetime.now(UTC)) for text in awkward)
    writer.catch_up()
    assert record_ids(lake) == sorted(awkward)
