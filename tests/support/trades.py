"""A sound trade to vary, and reading the lake as any Parquet reader would."""

from pathlib import Path

import pyarrow.parquet as pq

BASE = {
    "tradeReference": "T-1",
    "vesselImo": "9074729",
    "port": "SGSIN",
    "product": "VLSFO",
    "quantityMt": "1000",
    "priceUsdPerMt": "600",
    "counterparty": "Skagen Marine Fuels",
    "tradedAtUtc": "2026-08-01T08:30:00Z",
}


def trade(**changes):
    """The base trade with changes. None removes a field."""
    return {name: value for name, value in (BASE | changes).items() if value is not None}


def submission(record_id="1", source="desk", **changes):
    return {"sourceSystem": source, "sourceRecordId": record_id, "fields": trade(**changes)}


def lake_rows(lake, columns=None):
    # Each file is read through one handle, since the writer may replace it between two opens.
    tables = (pq.ParquetFile(path).read(columns) for path in sorted(Path(lake).glob("dt=*/*.parquet")))
    return [row for table in tables for row in table.to_pylist()]
