"""A JSON Lines file to PostgreSQL and Parquet: beside dlt, and beside variants of the same job."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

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
from benchmarks.data import Totals, Trades
from tests.support.site import ROOT, Site

RECORDS = 200_000


def against_dlt(bench: Bench) -> Iterator[Figure]:
    trades = Trades(bench.sized(RECORDS))
    path = trades.write(bench.folder)
    rounds = [(import_anew(bench, trades, path), _dlt(bench, trades, path)) for _ in range(bench.rounds)]
    ours, tuned = (rate(trades.count, runs) for runs in zip(*rounds, strict=True))
    yield Figure("File, against tuned dlt", ours, tuned, "records/s", at_least=1)
    yield Figure("Peak memory, against the limit", max(runs[0].peak_mb for runs in rounds), 300, "MB", at_most=1)


def variants(bench: Bench) -> Iterator[Figure]:
    trades, amended = Trades(bench.sized(RECORDS)), Trades(bench.sized(RECORDS), amended=0.1)
    path = trades.write(bench.folder)
    jobs = {
        "": partial(import_anew, bench, trades, path),
        "as CSV": partial(import_anew, bench, trades, trades.write_csv(bench.folder)),
        "on SQLite": partial(_on_sqlite, bench, trades, path),
        "with one record in ten an amendment": partial(import_anew, bench, amended, amended.write(bench.folder)),
    }
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(bench.rounds)]
    rates = {name: rate(trades.count, [runs[name] for runs in rounds]) for name in jobs}
    plain = rates.pop("")
    for name, ours in rates.items():
        yield Figure(f"File {name}, against the plain job", ours, plain, "records/s", at_least=0.7)


def import_anew(bench: Bench, trades: Trades, path: Path) -> Run:
    with bench.site() as site:
        return import_into(site, trades, path)


def import_into(site: Site, trades: Trades, path: Path) -> Run:
    run = timed(site, [sys.executable, ROOT / "manage.py", "import_file", path, "--source", "bench"])
    (check_query_store if site.database_url else _check_sqlite)(site, trades.totals)
    check_parquet(site.lake, trades.totals, "SourceRecordId", "QuantityMt")
    return run


def _on_sqlite(bench: Bench, trades: Trades, path: Path) -> Run:
    with TemporaryDirectory(dir=bench.folder) as folder, Site(Path(folder, "site"), shows_logs=False) as site:
        site.run("migrate").check_returncode()
        return import_into(site, trades, path)


def _check_sqlite(site: Site, expected: Totals | None) -> None:
    with closing(sqlite3.connect(site.lake.parent / "bunkerflow.sqlite3")) as database:
        rows = database.execute("SELECT source_record_id, quantity_mt FROM landing_landedevent").fetchall()
    found = len(rows), len({record_id for record_id, _ in rows}), sum(Decimal(str(tonnes)) for _, tonnes in rows)
    if found != expected:
        raise RuntimeError(f"SQLite holds {found}, not {expected}")


def _dlt(bench: Bench, trades: Trades, path: Path) -> Run:
    with bench.site(migrated=False) as site:
        url = site.database_url.replace("postgres://postgres@", "postgresql://postgres:unused@")
        run = timed(site, [PEER_PYTHON, PEERS / "load_with_dlt.py", path, url, site.folder])
        check_table(site, trades.totals, "dlt.trades", "record_id", "tonnes")
        check_parquet(site.folder / "lake/dlt/trades", trades.totals, "record_id", "tonnes")
        return run
