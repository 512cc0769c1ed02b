"""The lake's columns and file names. Both are public, and every later version must keep them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from django.db.models import QuerySet
from msgspec.structs import astuple

from bunkerflow.contract import tables
from bunkerflow.contract.events import Event
from bunkerflow.contract.fields import Payload
from bunkerflow.database import arrow
from landing.lake.storage import Storage
from landing.models import LandedEvent

# As the first release wrote them. A field that is added to the payload is no column here.
COLUMNS = [
    *["event_id", "event_type", "schema_version", "source_system", "source_record_id", "revision", "channel"],
    *["occurred_at_utc", "ingested_at_utc", "trade_reference", "vessel_imo", "port", "product", "quantity_mt"],
    *["price_usd_per_mt", "total_usd", "counterparty", "traded_at_utc"],
]
SCHEMA = pa.schema((name.title().replace("_", ""), tables.EVENTS.field(name).type) for name in COLUMNS)
_EARLIEST = pa.scalar(datetime.min.replace(tzinfo=UTC), tables.TIME)
_LATEST = pa.scalar(datetime.max.replace(tzinfo=UTC), tables.TIME)
_ROWS_AT_A_TIME = 5_000
_FEW_VALUED = [
    "EventType",
    "SchemaVersion",
    "SourceSystem",
    "Revision",
    "Channel",
    "IngestedAtUtc",
    "Port",
    "Product",
    "Counterparty",
]


def folder(day: date) -> str:
    return f"dt={day.isoformat()}"


def folders(files: Storage) -> dict[str, date | None]:
    """Every folder that a reader of `dt=*` takes in, with its date if it is named as one should be."""
    return {name: date_of(name) for name in files.folders() if name.startswith("dt=")}


def all_files(files: Storage) -> list[str]:
    return [name for each in folders(files) for name in files.files(each)]


def date_of(path: str) -> date | None:
    name = path.partition("/")[0]
    with suppress(ValueError):
        if name == folder(day := date.fromisoformat(name.removeprefix("dt="))):
            return day
    return None


def part_name(day: date, part: int) -> str:
    return f"{folder(day)}/part-{part:05d}.parquet"


def lake_table(events: pa.Table) -> pa.Table:
    """Gives a table of events the lake's columns and names."""
    return events.select(COLUMNS).rename_columns(SCHEMA.names)


def table_of(events: QuerySet[LandedEvent]) -> pa.Table:
    return arrow.table(events.values_list(*COLUMNS), SCHEMA)


def tables_of(events: QuerySet[LandedEvent], rows: int) -> Iterator[pa.Table]:
    """Any number of events, at most `rows` at a time. Each query is one stretch of the index by time."""
    earlier = events = events.order_by("-occurred_at_utc", "event_id")
    tied = events.none()
    while True:
        page = table_of(tied[:rows])
        if page.num_rows < rows:
            page = pa.concat_tables([page, table_of(earlier[: rows - page.num_rows])])
        if not page.num_rows:
            return
        yield page
        moment, event_id = page["OccurredAtUtc"][-1].as_py(), page["EventId"][-1].as_py()
        tied = events.filter(occurred_at_utc=moment, event_id__gt=event_id)
        earlier = events.filter(occurred_at_utc__lt=moment)


def readable_rows(table: pa.Table | None) -> pa.Table:
    """Also of a file that another program has saved, as far as it converts to the lake's columns and types."""
    batches = []
    with suppress(pa.ArrowException, KeyError, ValueError):
        for batch in table.select(SCHEMA.names).cast(SCHEMA).to_batches(_ROWS_AT_A_TIME) if table else ():
            batch.validate(full=True)
            times = pa.chunked_array([each for each in batch.columns if each.type == tables.TIME])
            if pc.any(pc.or_(pc.less(times, _EARLIEST), pc.greater(times, _LATEST))).as_py():
                break
            batches.append(batch)
    return pa.Table.from_batches(batches, SCHEMA)


def rows_of(table: pa.Table | None) -> Iterator[tuple[Any, ...]]:
    for batch in readable_rows(table).to_batches():
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def is_readable(table: pa.Table) -> bool:
    return len(readable_rows(table)) == len(table)


def event_of(row: tuple[Any, ...], optional: tuple[Any, ...] = ()) -> Event:
    """Takes each value as it is, sound or not. `optional` are the fields of a document."""
    *envelope, reference, vessel, port, product, quantity, price, total, counterparty, traded_at = row
    trade = reference, vessel, port, product, quantity, price, counterparty, traded_at, total
    payload = None if trade.count(None) == len(trade) else Payload(*trade, *optional)
    return Event(*envelope, payload)  # type: ignore[call-arg]


def uuids(texts: Iterable[str]) -> set[str]:
    """Leaves out the ids that the query store could not even be asked for."""
    ids = set()
    for text in texts:
        with suppress(ValueError, TypeError):
            ids.add(str(UUID(text)))
    return ids


def is_coherent(event: Event) -> bool:
    """Whether no value is absent, and those that follow from the others, such as the id, do follow from them."""
    if None in astuple(event)[:-1] or (event.payload and not event.payload.is_whole):
        return False
    identity = event.source_system, event.source_record_id, event.revision
    return event == Event.of(*identity, event.payload, event.channel, event.ingested_at_utc)


def encode(table: pa.Table, few_valued: list[str] = _FEW_VALUED) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="snappy", use_dictionary=few_valued, write_page_checksum=True)
    return bytes(sink.getvalue())


def decode(content: bytes) -> pa.Table | None:
    """None if the bytes are not Parquet. The table has whatever columns the file has."""
    try:
        return pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read(use_threads=False)
    except (pa.ArrowException, OSError):
        return None
