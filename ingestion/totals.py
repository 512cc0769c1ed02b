"""How many records each source and channel has had, by outcome."""

import threading
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from bunkerflow.contract.events import Channel
from bunkerflow.messaging import counters
from ingestion.pipeline.records import COUNTED_AS, Result

_RECORDS = "records"
OUTCOMES = ("accepted", "duplicate", "rejected", "failed")

# Records fail when the database is away, so their count waits here for the next commit.
_unstored_failures: Counter[counters.Labels] = Counter()
_failures_lock = threading.Lock()


def add(results: Iterable[Result], channel: Channel) -> None:
    outcomes = Counter((result.candidate.record.source, result.outcome) for result in results)
    amounts: Counter[counters.Labels] = Counter()
    for (source, outcome), count in outcomes.items():
        amounts[source, channel.value, COUNTED_AS[outcome]] += count
    with _failures_lock:
        amounts.update(_unstored_failures)
        _unstored_failures.clear()
    counters.add(_RECORDS, amounts)


def note_failed(channel: Channel, count: int) -> None:
    with _failures_lock:
        _unstored_failures["", channel.value, "failed"] += count


def by_channel() -> Counter[tuple[str, str]]:
    """By channel and outcome."""
    records: Counter[tuple[str, str]] = Counter()
    with _failures_lock:
        unstored = list(_unstored_failures.items())
    stored = [(labels, total.value) for labels, total in counters.totals(_RECORDS).items()]
    for (_, channel, outcome), count in stored + unstored:
        records[channel, outcome] += count
    return records


def last_success() -> dict[str, datetime]:
    """When each source last gave a record that was not rejected."""
    latest: dict[str, datetime] = {}
    for (source, _, outcome), total in counters.totals(_RECORDS).items():
        if outcome in ("accepted", "duplicate"):
            latest[source] = max(total.updated_at, latest.get(source, total.updated_at))
    return latest
