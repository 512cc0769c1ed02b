"""load_with_dlt.py FILE DATABASE_URL FOLDER

The file job in dlt, given a normalizer that knows this one file's spelling. It keeps no rejects and no history.
It is tuned: it hands over Arrow tables, merges through the CSV loader without compression, and then writes Parquet.
"""

import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from itertools import islice
from typing import Any

path, database_url, folder = sys.argv[1:]
os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": folder}
os.environ["DATA_WRITER__BUFFER_MAX_ITEMS"] = "50000"
os.environ["DATA_WRITER__DISABLE_COMPRESSION"] = os.environ["NORMALIZE__DATA_WRITER__DISABLE_COMPRESSION"] = "true"

import dlt  # noqa: E402  # it reads its settings on import
import msgspec  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.compute as pc  # noqa: E402

COLUMNS = {
    **dict.fromkeys(["id", "record_id", "reference", "imo", "port", "grade", "counterparty"], pa.string()),
    "tonnes": pa.decimal128(12, 3),
    "price": pa.decimal128(12, 4),
    "traded_at": pa.timestamp("us", "UTC"),
}


def sound_rows() -> Iterator[tuple[Any, ...]]:
    now, grades = datetime.now(UTC), {"VLSFO", "HSFO", "MGO", "LSMGO"}
    with open(path, "rb") as lines:  # noqa: PTH123
        for trade in map(msgspec.json.decode, lines):
            imo, port, grade = trade["vesselImo"], trade["port"].strip().upper(), trade["product"]
            digit = imo.encode()
            weighted = 7 * digit[0] + 6 * digit[1] + 5 * digit[2] + 4 * digit[3] + 3 * digit[4] + 2 * digit[5]
            if (weighted - 27 * ord("0")) % 10 != digit[6] - ord("0") or len(port) != 5 or grade not in grades:
                continue
            tonnes, price = Decimal(trade["quantityMt"]), Decimal(trade["priceUsdPerMt"])
            traded_at, record_id = datetime.fromisoformat(trade["tradedAtUtc"]), trade["sourceRecordId"]
            if 0 < tonnes <= 20_000 and 0 < price <= 5_000 and traded_at < now:
                key, reference = sha256(record_id.encode()).hexdigest()[:32], trade["tradeReference"]
                yield key, record_id, reference, imo, port, grade, trade["counterparty"], tonnes, price, traded_at


def arrow_tables() -> Iterator[pa.Table]:
    rows = sound_rows()
    while portion := list(islice(rows, 10_000)):
        yield pa.table(list(map(pa.array, zip(*portion, strict=True), COLUMNS.values())), names=list(COLUMNS))


postgres = dlt.pipeline("postgres", destination=dlt.destinations.postgres(database_url), dataset_name="dlt")
tables = list(arrow_tables())
postgres.run(tables, table_name="trades", primary_key="id", write_disposition="merge", loader_file_format="csv")
everything = pa.concat_tables(tables)
first_of_each = everything.take(pc.index_in(everything["id"].unique(), everything["id"]))
lake = dlt.pipeline("lake", destination=dlt.destinations.filesystem(f"file://{folder}/lake"), dataset_name="dlt")
lake.run([first_of_each], table_name="trades", loader_file_format="parquet")
