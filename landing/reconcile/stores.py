"""Reads what the lake and the query store hold into the sieve."""

from datetime import date
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract import tables
from bunkerflow.contract.events import EventType
from bunkerflow.contract.fields import FIELDS, OPTIONAL, REQUIRED
from bunkerflow.database import arrow, portions
from landing import queries
from landing.lake import documents, layout, storage
from landing.lake.storage import Storage
from landing.models import LandedEvent, Landing
from landing.reconcile.findings import FOREIGN_FILE, LAKE, QUERY_STORE, Dates, Finding
from landing.reconcile.sieve import COPIES, UNITS, Sieve, fingerprints
from landing.reconcile.worksheet import Worksheet

_LANDINGS_AT_A_TIME = 5_000
_EVENTS_AT_A_TIME = 10_000


def read_written_landings(sheet: Worksheet) -> None:
    for ids in portions.all_ids(Landing.objects.exclude(written_at=None), rows=_LANDINGS_AT_A_TIME):
        sheet.add("written", zip(ids))


def read_lake(sheet: Worksheet, sieve: Sieve, files: Storage, dates: Dates) -> None:
    waiting: list[pa.Table] = []
    beside = documents.Dataset()
    for folder, day in layout.folders(files).items():
        if dates.cover(day) if day else dates.stand_for_all:
            for name in files.files(folder):
                if (content := files.read(name)) is not None:
                    table = layout.decode(content)
                    _note_faults(sheet, name, table, day)
                    waiting.append(_filed(lake_events(name, table, beside), name, day))
                # Small files are judged together, since a call into Arrow costs as much as a hundred rows.
                if sum(max(len(each), 50) for each in waiting) >= _EVENTS_AT_A_TIME:
                    _add(sieve, LAKE, waiting)
    _add(sieve, LAKE, waiting)
    for day in filter(dates.cover, beside.dates()):
        for name, fault in beside.faults(files, day):
            message = f"{storage.location_beside(documents.NAME)}/{name} {fault}."
            sheet.note([Finding(FOREIGN_FILE, LAKE, message, None, day.isoformat(), name)])


def lake_events(name: str, table: pa.Table | None, beside: documents.Dataset) -> pa.Table:
    """The rows of a lake file that can be read, with their documents' fields, as `tables.EVENTS`."""
    rows = layout.readable_rows(table)
    held = dict(zip(layout.COLUMNS, rows.columns, strict=True))
    held |= zip((field.column for field in OPTIONAL), beside.fields_of(name, rows).columns[1:], strict=True)
    return pa.table(held, tables.EVENTS)


def read_query_store(sheet: Worksheet, sieve: Sieve, dates: Dates) -> None:
    for first, last in dates.stretches():
        stored = sheet.readable(queries.events_between(first, last)).order_by().values_list(*tables.EVENTS.names)
        with arrow.streaming(stored, tables.EVENTS, _EVENTS_AT_A_TIME) as portions_of_events:
            for events in portions_of_events:
                _add(sieve, QUERY_STORE, [_filed(events, "the query store", None)])
    for ids in portions.all_ids(Landing.objects.all(), rows=_LANDINGS_AT_A_TIME):
        rows = sheet.readable(LandedEvent.objects.filter(landing__id__among=sheet.unwritten(ids)))
        sheet.add("bound_for_lake", ((str(event_id),) for event_id in rows.values_list("pk", flat=True).iterator()))


def _note_faults(sheet: Worksheet, name: str, table: pa.Table | None, day: date | None) -> None:
    faults = {
        "is not in the folder of a date": day is None,
        "is not Parquet": table is None,
        "does not have the lake's columns and types": table is not None and not table.schema.equals(layout.SCHEMA),
    }
    filed = day.isoformat() if day else None
    sheet.note(Finding(FOREIGN_FILE, LAKE, f"{name} {fault}.", None, filed, name) for fault in faults if faults[fault])


def _filed(events: pa.Table, place: str, day: date | None) -> pa.Table:
    """Adds where the events are, and the date that they are filed under: `day`, or else their own."""
    if day:
        days = pa.repeat(pa.scalar(day, pa.date32()), len(events))
    else:
        days = events["occurred_at_utc"].cast(pa.timestamp("us")).cast(pa.date32())
    places = pa.repeat(pa.scalar(place, tables.TEXT), len(events))
    return events.append_column("filed_on", days).append_column("filed_in", places)


def _add(sieve: Sieve, store: str, filed: list[pa.Table]) -> None:
    """Empties the list."""
    if filed:
        for batch in pa.concat_tables(filed).combine_chunks().to_batches(2 * _EVENTS_AT_A_TIME):
            sieve.fill(sieve.copies[store], _copies, batch)
        filed.clear()


def _copies(events: pa.RecordBatch) -> pa.Table:
    """The fingerprint is blank unless the event is coherent."""
    digests = pa.array(tables.content_digests(events), pa.binary())
    keys = events["source_system"], events["source_record_id"], events["revision"]
    marks = fingerprints(keys, events["channel"], events["ingested_at_utc"], digests)
    cents = events["total_usd"].view(UNITS)
    columns = [
        events["event_id"].fill_null(""),
        pc.if_else(_are_coherent(events), marks, None).fill_null(b""),
        events["filed_on"],
        events["filed_in"],
        events["quantity_mt"].view(UNITS),
        # Rows without cents count as cancelled, which a document without a price is not.
        pc.if_else(events["document"].is_valid(), cents.fill_null(0), cents),
    ]
    return pa.table(columns, COPIES)


def _are_coherent(events: pa.RecordBatch) -> pa.Array:
    """Gives `layout.is_coherent` of each event, but for its id, which the accepted revision vouches for.

    It is null where a value that it compares is absent.
    """
    is_trade = reduce(pc.and_, (events[field.column].is_valid() for field in REQUIRED))
    # What a document may lack is left to its digest.
    is_trade = pc.or_(is_trade, pc.and_(events["document"].is_valid(), events["traded_at_utc"].is_valid()))
    is_cancellation = reduce(pc.and_, (events[field.column].is_null() for field in FIELDS))
    is_plain = reduce(pc.and_, (events[field.column].is_null() for field in OPTIONAL))
    kind = pc.if_else(pc.equal(events["revision"], 1), EventType.RECORDED.value, EventType.AMENDED.value)
    conditions = [
        pc.or_(is_trade, is_cancellation),
        pc.or_(events["document"].is_valid(), is_plain),  # the digest takes that for granted
        pc.equal(events["event_type"], pc.if_else(is_trade, kind, EventType.CANCELLED.value)),
        pc.equal(events["schema_version"], tables.schema_versions(events)),
        pc.equal(events["occurred_at_utc"], pc.coalesce(events["traded_at_utc"], events["ingested_at_utc"])),
    ]
    return reduce(pc.and_, conditions)
