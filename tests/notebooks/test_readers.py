"""Other engines, pointed at the lake, must get the gateway's own figures."""

import json
import os
import random
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from landing.lake import layout, writer
from tests.support.docs import code_blocks
from tests.support.programs import MissingProgram
from tests.support.site import ROOT
from tests.support.trades import lake_rows, submission

pytestmark = pytest.mark.only_on("sqlite")

GOLD_COLUMNS = ["trades", "total_mt", "total_usd", "avg_price", "weighted_price", "vessels"]


@pytest.fixture
def busy_lake(api, settings):
    """Trades with awkward amounts, amendments that change date and port, and cancellations."""
    dice = random.Random(4)

    def varied(number):
        return submission(
            str(number),
            dice.choice(["desk", "erp"]),
            port=dice.choice(["SGSIN", "NLRTM", "DKFRC"]),
            product=dice.choice(["VLSFO", "MGO", "HSFO"]),
            vesselImo=dice.choice(["9074729", "9321483", "9811000"]),
            quantityMt=dice.randrange(1, 20_000_000) / 1000,
            priceUsdPerMt=dice.randrange(100_000, 50_000_000) / 10_000,
            tradedAtUtc=f"2026-08-0{dice.randrange(1, 8)}T23:59:59Z",
            status="cancelled" if dice.random() < 0.1 else None,
        )

    # In Houston the weighted price lies a hair below half a cent. In Gibraltar every figure is exactly on a half.
    edges = [("USHOU", 20_000, 600.005), ("USHOU", 0.001, 600), ("GIGIB", 0.025, 600), ("GIGIB", 0.025, 600.01)]
    batch = [varied(number % 150) for number in range(400)]
    batch += [
        submission(f"edge-{number}", port=port, quantityMt=tonnes, priceUsdPerMt=price)
        for number, (port, tonnes, price) in enumerate(edges)
    ]
    assert api.post("/ingest/batch", batch).data["accepted"] > 390
    writer.catch_up()
    return Path(settings.BUNKERFLOW_LAKE)


def run_notebook(lake, folder):
    python = ROOT / ".venv-spark/bin/python"
    if not python.exists():
        raise MissingProgram("Sail is not installed. scripts/test.sh --all installs it.")
    command = [python, ROOT / "tests/notebooks/on_sail.py", ROOT / "notebooks/bunkerflow_lakehouse.py"]
    subprocess.run(command, cwd=folder, env=os.environ | {"BUNKERFLOW_LAKE_PATH": str(lake)}, check=True)
    return json.loads((folder / "tables.json").read_text())


def test_the_notebook_gives_the_report_to_the_cent(busy_lake, command, api, tmp_path):
    part = next(busy_lake.glob("*/*.parquet"))
    shutil.copy(part, part.with_name("copy.parquet"))
    summary = command("deals", "--json").json["items"]
    tables = run_notebook(busy_lake, tmp_path)

    figures = ["deals", "total_mt", "value_usd", "margin_usd"]
    assert len(summary) > 5
    assert {(port, product): sums for port, product, *sums in map(dict.values, summary)} == {
        (row["port"], row["product"]): [row[name] and Decimal(row[name]) for name in figures]
        for row in tables["gold_deals"]
    }

    report = {
        (port, product): figures
        for port, product, *figures in map(dict.values, command("report", "--json").json["items"])
    }
    gold = {
        (row["port"], row["product"]): [Decimal(row[name]) for name in GOLD_COLUMNS]
        for row in tables["gold_port_grade"]
    }
    assert gold == report
    assert (gold["USHOU", "VLSFO"][4], gold["GIGIB", "VLSFO"][4]) == (Decimal("600.00"), Decimal("600.01"))

    events, trades = (sorted(event["eventId"] for event in api.all(path)) for path in ("/events", "/trades"))
    assert len(tables["bronze_events"]) > len(events)
    assert sorted(row["event_id"] for row in tables["silver_events"]) == events
    assert sorted(row["event_id"] for row in tables["silver_trades"]) == trades
    assert sum(row["events"] for row in tables["gold_channel_source"]) == len(events)

    # Fabric's SQL endpoint and older Databricks runtimes read nothing newer.
    logs = [line for path in tmp_path.rglob("_delta_log/*.json") for line in path.read_text().splitlines()]
    protocols = [entry["protocol"] for entry in map(json.loads, logs) if "protocol" in entry]
    assert len(protocols) >= len(tables)
    assert all(protocol == {"minReaderVersion": 1, "minWriterVersion": 2} for protocol in protocols)
    properties = [entry["metaData"]["configuration"] for entry in map(json.loads, logs) if "metaData" in entry]
    assert {each.get("delta.enableDeletionVectors") for each in properties} == {"false"}


def query_from_the_docs(lake):
    [query] = code_blocks("docs/lakehouse.md", "sql")
    rows = duckdb.connect(config={"autoinstall_known_extensions": False}).sql(query.replace("data/lake", str(lake)))
    return rows.to_arrow_table().to_pylist()


def test_the_documented_query_gives_the_current_trades(busy_lake, api):
    current = {trade["eventId"]: trade["payload"]["totalUsd"] for trade in api.all("/trades")}
    rows = query_from_the_docs(busy_lake)
    assert (len(rows), {row["EventId"]: row["TotalUsd"] for row in rows}) == (len(current), current)


def test_the_sample_lake_is_as_its_readme_says():
    lake = ROOT / "samples/lake"
    assert all(pq.read_schema(path).equals(layout.SCHEMA) for path in lake.glob("*/*"))
    rows, current = lake_rows(lake), {row["SourceRecordId"]: row for row in query_from_the_docs(lake)}
    assert {row["Channel"] for row in rows} == {"Api", "Batch", "File"}
    assert [row["OccurredAtUtc"].day for row in rows if row["SourceRecordId"] == "D-1"] == [5, 6]
    assert {row["SourceRecordId"] for row in rows} - current.keys() == {"D-700103"}
