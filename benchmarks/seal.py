"""Sealing against importing, and what a hundred times the events do to a proof."""

import random
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import files
from benchmarks.bench import Bench, Figure, Run, query, timed
from benchmarks.data import Trades
from tests.support.site import ROOT, Site

_RECORDS_PER_EVENT = 1 / 0.85
_CALLS = 200


def sealing(bench: Bench) -> Iterator[Figure]:
    few, usual, many = (Trades(bench.sized(int(each * _RECORDS_PER_EVENT))) for each in (20_000, 200_000, 2_000_000))
    path, imports, seals = usual.write(bench.folder), [], []
    for _ in range(bench.rounds):
        with bench.site() as site:
            imports.append(files.import_into(site, usual, path).seconds)
            seals.append(_audit(site, "checkpoint").seconds)
            verified = _audit(site, "verify")
    measure = f"Sealing {bench.sized(200_000):,} events, against their import"
    yield Figure(measure, median(seals), median(imports), "s", at_most=1)
    yield Figure("`audit verify` of them", verified.seconds, 0, "s")
    yield Figure("Its peak memory", verified.peak_mb, 0, "MB")

    with bench.site() as small, bench.site() as large:
        for site, trades in (small, few), (large, many):
            files.import_into(site, trades, trades.write(bench.folder))
            _audit(site, "checkpoint")
            query(site, "VACUUM ANALYZE")
            site.serve("--api-only")
        calls = [(_proof_milliseconds(large), _proof_milliseconds(small)) for _ in range(_CALLS)]
        with_many, with_few = map(median, zip(*calls, strict=True))
        yield Figure("A proof at 100 times the events", with_many, with_few, "ms", at_most=3)


def _audit(site: Site, action: str) -> Run:
    return timed(site, [sys.executable, ROOT / "manage.py", "audit", action])


def _proof_milliseconds(site: Site) -> float:
    after = f"{random.randrange(0xF0000000):08x}{'0' * 24}"
    [event_id] = query(site, f"SELECT event_id FROM landing_landedevent WHERE event_id > '{after}' ORDER BY 1 LIMIT 1")
    started = time.perf_counter()
    reply = site.api.get("/audit/proof", eventId=event_id)
    elapsed = time.perf_counter() - started
    if not reply.data["proof"]:
        raise RuntimeError(f"{event_id} has no proof")
    return elapsed * 1000
