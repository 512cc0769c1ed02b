"""The lake's columns and file names. Both are public, and every later version must keep them."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from django.db.models import QuerySet

from landing.models import LandedEvent

# Only types that Spark, Fabric and DuckDB all read alike: no UUID, no unsigned integer, no nanosecond.
_TIME = pa.timestamp("us", "UTC")
_COLUMNS = {
    "event_id": pa.field("EventId", pa.string()),
    "event_type": pa.field("EventType", pa.string()),
    "schema_version": pa.field("SchemaVersion", pa.int64()),
    "source_system": pa.field("SourceSystem", pa.string()),
    "source_record_id": pa.field("SourceRecordId", pa.string()),
    "revision": pa.field("Revision", pa.int64()),
    "channel": pa.field("Channel", pa.string()),
    "occurred_at_utc": pa.field("OccurredAtUtc", _TIME),
    "ingested_at_utc": pa.field("IngestedAtUtc", _TIME),
    "trade_reference": pa.field("TradeReference", pa.string()),
    "vessel_imo": pa.field("VesselImo", pa.string()),
    "port": pa.field("Port", pa.string()),
    "product": pa.field("Product", pa.string()),
    "quantity_mt": pa.field("QuantityMt", pa.decimal128(18, 3)),
    "price_usd_per_mt": pa.field("PriceUsdPerMt", pa.decimal128(18, 4)),
    "total_usd": pa.field("TotalUsd", pa.decimal128(18, 2)),
    "counterparty": pa.field("Counterparty", pa.string()),
    "traded_at_utc": pa.field("TradedAtUtc", _TIME),
}
SCHEMA = pa.schema(_COLUMNS.values())


def folder(day: date) -> str:
    return f"dt={day.isoformat()}"


def part_name(day: date, part: int) -> str:
    return f"{folder(day)}/part-{part:05d}.parquet"


def table_of(events: QuerySet[LandedEvent]) -> pa.Table:
    columns: list[Iterable[Any]] = list(zip(*events.values_list(*_COLUMNS), strict=True))
    if not columns:
        return SCHEMA.empty_table()
    columns[0] = [str(event_id) for event_id in columns[0]]
    return pa.table([pa.array(*pair) for pair in zip(columns, SCHEMA.types, strict=True)], schema=SCHEMA)


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="snappy")
    return bytes(sink.getvalue())


def decode(content: bytes) -> pa.Table | None:
    """None if the bytes are not a file of this lake."""
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    except (pa.ArrowException, OSError):
        return None
    return table if table.schema.equals(SCHEMA) else None
