"""Reads what the lake and the query store hold onto the worksheet."""

from decimal import Decimal
from typing import Any

import pyarrow as pa

from bunkerflow.contract.events import Event, content_digest
from bunkerflow.database import portions
from landing import queries
from landing.lake import layout
from landing.lake.storage import Storage
from landing.models import LandedEvent, Landing
from landing.reconcile.findings import EVERY_DATE, FOREIGN_FILE, LAKE, QUERY_STORE, Dates, Finding
from landing.reconcile.worksheet import Copy, Worksheet, fingerprint

_ROWS_AT_A_TIME = 5_000


def read_written_landings(sheet: Worksheet) -> None:
    for ids in portions.all_ids(Landing.objects.exclude(written_at=None), rows=_ROWS_AT_A_TIME):
        sheet.add("written", zip(ids))


def read_lake(sheet: Worksheet, files: Storage, dates: Dates) -> None:
    for folder, day in layout.folders(files).items():
        if dates.cover(day) if day else dates == EVERY_DATE:
            for name in files.files(folder):
                if (content := files.read(name)) is not None:
                    _read_file(sheet, name, layout.decode(content), day.isoformat() if day else None)


def read_query_store(sheet: Worksheet, dates: Dates) -> None:
    for table in layout.tables_of(sheet.readable(queries.events_between(*dates)), _ROWS_AT_A_TIME):
        sheet.add("copies", (_copy(row, QUERY_STORE, "the query store") for row in layout.rows_of(table)))
    for ids in portions.all_ids(Landing.objects.all(), rows=_ROWS_AT_A_TIME):
        rows = sheet.readable(LandedEvent.objects.filter(landing__id__among=sheet.unwritten(ids)))
        sheet.add("bound_for_lake", ((str(event_id),) for event_id in rows.values_list("pk", flat=True).iterator()))


def fingerprint_of(event: Event) -> bytes:
    """Blank unless the event is coherent."""
    if not layout.is_coherent(event):
        return b""
    identity = event.source_system, event.source_record_id, event.revision
    return fingerprint(*identity, event.channel, event.ingested_at_utc, content_digest(event.payload))


def _read_file(sheet: Worksheet, name: str, table: pa.Table | None, day: str | None) -> None:
    faults = {
        "is not in the folder of a date": day is None,
        "is not Parquet": table is None,
        "does not have the lake's columns and types": table is not None and not table.schema.equals(layout.SCHEMA),
    }
    sheet.note(Finding(FOREIGN_FILE, LAKE, f"{name} {fault}.", None, day, name) for fault in faults if faults[fault])
    sheet.add("copies", (_copy(row, LAKE, name, day) for row in layout.rows_of(table)))


def _copy(row: tuple[Any, ...], store: str, place: str, day: str | None = None) -> Copy:
    """`day` is the date that the row is filed under, if that is not simply its own."""
    event = layout.event_of(row)
    mark = fingerprint_of(event)
    quantity, total = (event.payload.quantity_mt, event.payload.total_usd) if event.payload else (None, None)
    day = day or (event.occurred_at_utc.date().isoformat() if event.occurred_at_utc else None)
    return Copy(store, event.event_id or "", mark, day, place, _units(quantity, 3), _units(total, 2))


def _units(amount: Decimal | None, places: int) -> int | None:
    return None if amount is None else int(amount.scaleb(places))
