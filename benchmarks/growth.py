"""What two million records do to the rate, the memory, the first pages and `reconcile`."""

import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import files
from benchmarks.bench import Bench, Figure, query, rate, timed
from benchmarks.data import Trades
from tests.support.site import ROOT, Site

_PAGES = ["/events", "/trades", "/dead-letters", "/health/ready"]
_CALLS = 60
# So many records make so many events.
_RECORDS_PER_EVENT = 1 / 0.85


def at_two_million(bench: Bench) -> Iterator[Figure]:
    few, usual, many = (
        Trades(bench.sized(records))
        for records in (int(20_000 * _RECORDS_PER_EVENT), files.RECORDS, int(2_000_000 * _RECORDS_PER_EVENT))
    )
    usual_path = usual.write(bench.folder)
    with bench.site() as small, bench.site() as large:
        files.import_into(small, few, few.write(bench.folder))
        before = files.import_anew(bench, usual, usual_path)
        long_run = files.import_into(large, many, many.write(bench.folder))
        after = files.import_anew(bench, usual, usual_path)
        measure, usual_rate = f"{many.count:,} records, against {usual.count:,}", rate(usual.count, [before, after])
        yield Figure(measure, rate(many.count, [long_run]), usual_rate, "records/s", at_least=0.7)
        yield Figure("Its peak memory, likewise", long_run.peak_mb, after.peak_mb, "MB", at_most=1.25)

        for site in (small, large):
            query(site, "VACUUM ANALYZE")
        proof = timed(large, [sys.executable, ROOT / "manage.py", "reconcile"])
        yield Figure("`reconcile` of them all, against their import", proof.seconds, long_run.seconds, "s", at_most=0.5)
        yield Figure("Its peak memory, against the limit", proof.peak_mb, 300, "MB", at_most=1)

        for site in (small, large):
            site.serve("--api-only")
        for page in _PAGES:
            calls = [(milliseconds(large, page), milliseconds(small, page)) for _ in range(_CALLS)]
            with_many, with_few = map(median, zip(*calls, strict=True))
            yield Figure(f"`{page}` at 100 times the events", with_many, with_few, "ms", at_most=3)


def milliseconds(site: Site, page: str) -> float:
    started = time.perf_counter()
    reply = site.api.get(page)
    elapsed = time.perf_counter() - started
    if not (reply.data.get("items") or reply.data.get("landedEvents")):
        raise RuntimeError(f"{page} is empty")
    return elapsed * 1000
