import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from django.db.models import F

from bunkerflow.messaging.models import OutboxEntry
from ingestion.models import Batch
from landing import housekeeping, retention
from landing.lake import writer
from landing.models import Reconciliation
from landing.reconcile import rota
from tests.support.trades import submission

DAYS = [date(2026, 8, day) for day in range(1, 7)]


@pytest.fixture
def lake(api, settings, monkeypatch):
    """Six dates in three slices, found sound long ago."""
    monkeypatch.setattr(rota, "TURNS", 3)
    monkeypatch.setattr(rota, "_OVERLAP", timedelta(0))
    api.post("/ingest/batch", [submission(str(day), tradedAtUtc=f"{day}T01:00:00Z") for day in DAYS])
    writer.catch_up()
    assert hourly().accepted == len(DAYS)
    return Path(settings.BUNKERFLOW_LAKE)


def hourly():
    Reconciliation.objects.update(finished_at=F("finished_at") - timedelta(hours=2))
    housekeeping.reconcile_if_due()
    return Reconciliation.last()


def test_the_slices_cover_the_calendar_and_begin_again(lake):
    slices = []
    for _ in range(4):
        slices.append(rota.next_dates()[:2])
        assert hourly().accepted == 2
    assert slices == [(date.min, DAYS[1]), (DAYS[2], DAYS[3]), (DAYS[4], date.max), (date.min, DAYS[1])]


def test_an_old_date_that_has_just_had_an_event_is_checked_at_once(lake, api):
    api.push("late", tradedAtUtc=f"{DAYS[5]}T02:00:00Z")
    writer.catch_up()
    shutil.rmtree(lake / f"dt={DAYS[5]}")
    assert hourly().discrepancies == 2


def test_a_finding_stands_and_holds_prune_back_until_it_is_mended(lake, command):
    shutil.rmtree(lake / f"dt={DAYS[2]}")
    assert [hourly().discrepancies for _ in range(4)] == [0, 1, 1, 1]
    retention.prune(0)
    assert OutboxEntry.objects.exists()
    assert command("reconcile", "--repair").status == 0
    assert hourly().discrepancies == 0


def test_the_long_tables_are_scanned_once_in_a_round(lake):
    hourly()
    Batch.objects.update(raw_records=b"junk")
    assert [hourly().discrepancies for _ in range(3)] == [0, 0, 1]
