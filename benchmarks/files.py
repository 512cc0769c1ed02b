"""A JSON Lines file to PostgreSQL and Parquet, beside dlt; then a file ten times as long."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import (
    PEER_PYTHON,
    PEERS,
    Bench,
    Figure,
    Run,
    check_parquet,
    check_query_store,
    check_table,
    rate,
    timed,
)
from benchmarks.data import Trades
from tests.support.site import ROOT, Site

RECORDS = 200_000


def against_dlt(bench: Bench) -> Iterator[Figure]:
    trades = Trades(bench.sized(RECORDS))
    path = trades.write(bench.folder)
    rounds = [
        (import_anew(bench, trades, path), _dlt(bench, trades, path, "tuned"), _dlt(bench, trades, path, "defaults"))
        for _ in range(bench.rounds)
    ]
    ours, tuned, defaults = (rate(trades.count, runs) for runs in zip(*rounds, strict=True))
    yield Figure("File, against tuned dlt", ours, tuned, "records/s", at_least=1)
    yield Figure("File, against dlt's defaults", ours, defaults, "records/s", at_least=3)
    yield Figure("Peak memory, against the limit", max(runs[0].peak_mb for runs in rounds), 300, "MB", at_most=1)


def import_anew(bench: Bench, trades: Trades, path: Path) -> Run:
    with bench.site() as site:
        return import_into(site, trades, path)


def import_into(site: Site, trades: Trades, path: Path) -> Run:
    run = timed(site, [sys.executable, ROOT / "manage.py", "import_file", path, "--source", "bench"])
    check_query_store(site, trades.totals)
    check_parquet(site.lake, trades.totals, "SourceRecordId", "QuantityMt")
    return run


def _dlt(bench: Bench, trades: Trades, path: Path, mode: str) -> Run:
    with bench.site(migrated=False) as site:
        url = site.database_url.replace("postgres://postgres@", "postgresql://postgres:unused@")
        run = timed(site, [PEER_PYTHON, PEERS / "load_with_dlt.py", mode, path, url, site.folder])
        check_table(site, trades.totals, "dlt.trades", "record_id", "tonnes")
        if mode == "tuned":
            check_parquet(site.folder / "lake/dlt/trades", trades.totals, "record_id", "tonnes")
        return run
