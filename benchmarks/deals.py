"""Matching against importing, and what two million documents do to matching one more and to the first page."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from benchmarks import files, growth
from benchmarks.bench import Bench, Figure, Run, check_parquet, check_table, query, timed
from benchmarks.data import Totals, Trades, write_documents
from tests.support.site import ROOT, Site

_RECORDS_PER_DOCUMENT = 1 / 0.85
_CALLS = 20
_BUNKERFLOW = [sys.executable, str(ROOT / "manage.py")]

# In a process that is already running, as the matcher is. Each trade is for a ship and a grade that have a history.
_ONE_MORE = """
import statistics, time, uuid
from landing.deals.upkeep import following
from tests.support.api import Api
api, seconds = Api.at("{url}"), []
for deal in api.get("/deals", limit={calls}).data["items"]:
    name = uuid.uuid4().hex
    assert api.push(name, tradeReference=name, vesselImo=deal["vesselImo"], product=deal["product"]).status == 202
    started = time.perf_counter()
    following.catch_up()
    seconds.append(time.perf_counter() - started)
    assert api.get("/deals", reference=name).data["count"] == 1
print(statistics.median(seconds) * 1000)
"""


def matching(bench: Bench) -> Iterator[Figure]:
    """After the first figure, every trade is a deal of its own, which makes the most rows."""
    yield _five_to_a_deal(bench)
    few, usual, many = (Trades(bench.sized(int(each * _RECORDS_PER_DOCUMENT))) for each in (20_000, 200_000, 2_000_000))
    rounds = []
    for _ in range(bench.rounds):
        with bench.site() as site:
            rounds.append(_import_and_match(bench, site, usual))
    imports, matches = (median(run.seconds for run in runs) for runs in zip(*rounds, strict=True))
    peak = max(match.peak_mb for _, match in rounds)
    yield Figure("The same, each a deal of its own", matches, imports, "s", at_most=3)
    yield Figure("Its peak memory, against the limit", peak, 300, "MB", at_most=1)

    with bench.site() as small, bench.site() as large:
        _import_and_match(bench, small, few)
        imported, long_run = _import_and_match(bench, large, many)
        yield Figure("Its peak memory at 10 times the documents", long_run.peak_mb, peak, "MB", at_most=1.25)
        proof = timed(large, [*_BUNKERFLOW, "reconcile"])
        yield Figure("`reconcile` of those, against their import", proof.seconds, imported.seconds, "s", at_most=0.5)
        for site in (small, large):
            query(site, "VACUUM ANALYZE")
            site.serve("--api-only")
        calls = [(growth.milliseconds(large, "/deals"), growth.milliseconds(small, "/deals")) for _ in range(_CALLS)]
        yield Figure("`/deals` at 100 times the documents", *map(median, zip(*calls, strict=True)), "ms", at_most=3)
        more = [(_one_more(large), _one_more(small)) for _ in range(bench.rounds)]
        yield Figure("Matching one more, likewise", *map(median, zip(*more, strict=True)), "ms", at_most=3)


def _five_to_a_deal(bench: Bench) -> Figure:
    paths, totals = write_documents(bench.sized(200_000) // 5, bench.folder)
    commands = [[*_BUNKERFLOW, "import_file", path, "--source", kind] for kind, path in paths.items()]
    rounds = []
    for _ in range(bench.rounds):
        with bench.site() as site:
            site.configure("".join(f'[sources.{kind}]\ndocument = "{kind}"\n' for kind in paths))
            imported = sum(timed(site, command).seconds for command in commands)
            rounds.append((_match(site, totals).seconds, imported))
    measure = f"Matching {5 * totals.rows:,} documents, five to a deal, against their import"
    return Figure(measure, *map(median, zip(*rounds, strict=True)), "s", at_most=3)


def _import_and_match(bench: Bench, site: Site, trades: Trades) -> tuple[Run, Run]:
    imported = files.import_into(site, trades, trades.write(bench.folder))
    return imported, _match(site, trades.totals)


def _match(site: Site, expected: Totals | None) -> Run:
    """Matching includes writing the deals to Parquet, and printing their totals."""
    matched = timed(site, [*_BUNKERFLOW, "deals", "--json"])
    check_table(site, expected, "deals_deal", "id", "quantity_mt")
    check_parquet(site.lake.with_name(f"{site.lake.name}-deals"), expected, "DealId", "QuantityMt")
    return matched


def _one_more(site: Site) -> float:
    script = _ONE_MORE.format(url=site.api.url, calls=_CALLS)
    command = [*_BUNKERFLOW, "shell", "--no-imports", "-c", script]
    return float(subprocess.run(command, cwd=site.folder, env=site.env, stdout=subprocess.PIPE, check=True).stdout)
