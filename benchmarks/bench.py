"""What the benchmarks share: a PostgreSQL server, fresh installations, timing, and checking the rows."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import duckdb
import psycopg

from benchmarks.data import Totals
from tests.support.postgres import Postgres
from tests.support.site import ROOT, Site

PEERS = ROOT / "benchmarks/peers"
PEER_PYTHON = ROOT / ".venv-peers/bin/python"

# A small parent for the measured command, because Linux counts a parent's memory as its child's peak.
_REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float = 0


class Figure(NamedTuple):
    """Medians over the rounds. A baseline of 0 is none."""

    measure: str
    ours: float
    baseline: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline

    @property
    def is_met(self) -> bool:
        return (self.at_least or 0) <= self.ratio <= (self.at_most or float("inf"))


@dataclass
class Bench:
    folder: Path
    postgres: Postgres
    rounds: int
    scale: float
    _numbers: Iterator[int] = field(default_factory=count)

    def sized(self, records: int) -> int:
        return int(records * self.scale)

    @contextmanager
    def site(self, *, migrated: bool = True) -> Iterator[Site]:
        """The checkpoint keeps one run from paying for the writes of the last."""
        site = Site(self.folder / f"site-{next(self._numbers)}", self.postgres.create_database(), shows_logs=False)
        if migrated:
            site.run("migrate").check_returncode()
        query(site, "CHECKPOINT")
        with site:
            yield site


def timed(site: Site, command: Sequence[Any]) -> Run:
    """The whole process, start-up included, and the peak memory of the largest process in it."""
    started = time.perf_counter()
    wrapped = [sys.executable, "-S", "-c", _REPORT_PEAK, *map(str, command)]
    done = subprocess.run(wrapped, cwd=site.folder, env=site.env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Run(time.perf_counter() - started, int(done.stdout) / (2**20 if sys.platform == "darwin" else 2**10))


def rate(records: int, runs: Sequence[Run]) -> float:
    return records / median(run.seconds for run in runs)


def query(site: Site, statement: str) -> tuple[Any, ...]:
    with psycopg.connect(site.database_url, autocommit=True) as database:
        rows = database.execute(statement)
        return (rows.description and rows.fetchone()) or ()


def check_table(site: Site, expected: Totals | None, table: str, record_id: str, tonnes: str) -> None:
    _check(table, expected, query(site, f"SELECT count(*), count(DISTINCT {record_id}), sum({tonnes}) FROM {table}"))


def check_query_store(site: Site, expected: Totals | None) -> None:
    check_table(site, expected, "landing_landedevent", "source_record_id", "quantity_mt")


def check_parquet(folder: Path, expected: Totals | None, record_id: str, tonnes: str) -> None:
    totals = f"SELECT count(*), count(DISTINCT {record_id}), sum({tonnes}) FROM '{folder}/**/*.parquet'"
    _check(str(folder), expected, duckdb.sql(totals).fetchall()[0])


def _check(store: str, expected: Totals | None, found: Any) -> None:
    if found != expected:
        raise RuntimeError(f"{store} holds {found}, not {expected}")
