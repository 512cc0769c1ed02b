"""The current deals as a Parquet dataset beside the lake. A date whose deals have changed is written anew."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from django.db import transaction
from django.db.models import Count, Max, Q, Sum

from bunkerflow.database import arrow, threads
from bunkerflow.database.fields import from_units, units
from bunkerflow.database.snapshot import snapshot
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.roles import Worker
from landing.deals.models import Basis, Deal, StaleDate
from landing.lake import layout, storage
from landing.models import LakeTie

NAME = "deals"
_LEASE = "deals dataset"
_ROWS_PER_PART = 8_000  # the two that are being written are the matcher's peak of memory
_MARKS_AT_A_TIME = 8
_SECONDS_BETWEEN_ROUNDS = 3
_COLUMNS = {
    "id": ("DealId", pa.string()),
    "date": ("Date", pa.date32()),
    "vessel_imo": ("VesselImo", pa.string()),
    "port": ("Port", pa.string()),
    "product": ("Product", pa.string()),
    "stage": ("Stage", pa.string()),
    "quantity_mt": ("QuantityMt", pa.decimal128(18, 3)),
    "value_usd": ("ValueUsd", pa.decimal128(18, 2)),
    "margin_usd": ("MarginUsd", pa.decimal128(18, 2)),
    "content": ("Json", pa.string()),
}
_AMOUNTS = {"quantity_mt": 3, "value_usd": 2, "margin_usd": 2}
SCHEMA = pa.schema(_COLUMNS.values())


def step() -> bool:
    """Writes a few dates, unless another process is at it. Returns whether more may be waiting."""
    if not _is_due():
        return False
    with leases.hold(_LEASE) as lease:
        return lease is not None and _write_next(lease)


def catch_up() -> None:
    """Returns once the dataset has the deals as they were at the call."""
    if _is_due():
        waiting = StaleDate.objects.filter(id__lte=StaleDate.objects.aggregate(last=Max("id", default=0))["last"])
        with leases.wait_for(_LEASE) as lease:
            while waiting.exists():
                _write_next(lease)


def wrong_dates() -> list[date]:
    """Gives the dates whose files do not have the deals' totals by port and grade, and do not wait to be written."""
    if not Basis.objects.exists() or LakeTie.get().disputed_file:
        return []
    with leases.wait_for(_LEASE), _as_outage():
        with snapshot():
            stale = set(StaleDate.objects.values_list("date", flat=True))
            sums = {f"{name}_sum": Sum(units(name, places)) for name, places in _AMOUNTS.items()}
            stored = list(Deal.objects.values_list("date", "port", "product").annotate(count=Count("*"), **sums))
        if None in stale:
            return []
        files, by_date = storage.beside(NAME), defaultdict(set)
        for day, port, product, deals, *amounts in stored:
            by_date[day].add((port, product, deals, *map(from_units, amounts, _AMOUNTS.values())))
        days = {*by_date, *_filed_dates(files)} - stale
        return [day for day in sorted(days) if _totals(files, day) != by_date[day]]


def workers() -> list[Worker]:
    return [Worker(_LEASE, step, _SECONDS_BETWEEN_ROUNDS)]


def _is_due() -> bool:
    """A lake that is not this database's is left alone, and so is what lies beside it."""
    return StaleDate.objects.exists() and not LakeTie.get().disputed_file


def _write_next(lease: leases.HeldLease) -> bool:
    if not (first := set(StaleDate.objects.order_by("id").values_list("date", flat=True)[:_MARKS_AT_A_TIME])):
        return False
    days = set(filter(None, first))
    marked = Q(date__in=days) | (Q(date=None) if None in first else Q())
    marks = set(StaleDate.objects.filter(marked).values_list("id", flat=True))
    with _as_outage():
        files = storage.beside(NAME)
        if None in first:
            days.update(Deal.objects.values_list("date", flat=True).distinct(), _filed_dates(files))
        _write_all(files, sorted(days))
    try:
        with transaction.atomic():
            lease.confirm()
            StaleDate.objects.filter(id__among=marks).delete()
    except leases.LeaseLost:
        # This writer may have replaced a newer file of its successor's.
        StaleDate.objects.bulk_create(StaleDate(date=day) for day in first)
        raise
    return True


def _filed_dates(files: storage.Storage) -> Iterator[date]:
    return filter(None, layout.folders(files).values())


def _write_all(files: storage.Storage, days: list[date]) -> None:
    """Writes two at a time, since each waits for the database and the disk by turns."""
    with threads.helper("dataset") as thread:
        theirs = [thread.submit(_write, files, day) for day in days[1::2]]
        for day in days[::2]:
            _write(files, day)
    for written in theirs:
        written.result()


def _write(files: storage.Storage, day: date) -> None:
    spent, after = set(files.files(layout.folder(day))), ""
    for part in count():
        deals = Deal.objects.filter(date=day, id__gt=after).order_by("id").values_list(*_COLUMNS)
        if not (rows := arrow.table(deals[:_ROWS_PER_PART], SCHEMA)):
            break
        sink = pa.BufferOutputStream()
        pq.write_table(rows, sink, compression="snappy", write_page_checksum=True)
        files.replace(name := layout.part_name(day, part), bytes(sink.getvalue()))
        spent.discard(name)
        if len(rows) < _ROWS_PER_PART:
            break
        after = rows["DealId"][-1].as_py()
    for name in spent:
        files.delete(name)


def _totals(files: storage.Storage, day: date) -> set[tuple[Any, ...]] | None:
    """None if a file is not one of the dataset's."""
    amounts, parts = [_COLUMNS[name][0] for name in _AMOUNTS], []
    for name in files.files(layout.folder(day)):
        rows = layout.decode(files.read(name) or b"")
        if rows is None or not rows.schema.equals(SCHEMA):
            return None
        parts.append(rows.select(["Port", "Product", *amounts]))
    if not parts:
        return set()
    groups = pa.concat_tables(parts).group_by(["Port", "Product"], use_threads=False)
    sums = groups.aggregate([([], "count_all"), *((name, "sum") for name in amounts)])
    return {tuple(value or 0 for value in row.values()) for row in sums.to_pylist()}


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Outage(f"The deals' Parquet files cannot be used: {error}.") from error
