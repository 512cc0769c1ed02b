"""How many records each source and channel has had, by outcome."""

import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from django.db import transaction

from bunkerflow.contract.events import Channel
from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.runtime import counters

_RECORDS, _REFUSED_FILES = "records", "refused_files"
OUTCOMES = ("accepted", "duplicate", "rejected", "failed")

# Records fail when the database is away, so their count waits here for the next commit.
_unstored_failures: Counter[counters.Labels] = Counter()
_failures_lock = threading.Lock()
_moving_lock = threading.Lock()  # while the count moves to the database, it is in both places


def add(records: Mapping[tuple[str, str], int], channel: Channel) -> None:
    """Counts a batch's records, given by source and outcome, in its transaction."""
    counters.add(_RECORDS, {(source, channel.value, outcome): count for (source, outcome), count in records.items()})
    if _unstored_failures:
        transaction.on_commit(_store_failures)


def _store_failures() -> None:
    """Stores the failures noted so far, apart from any batch's transaction, which may yet be rolled back."""
    global _unstored_failures
    with _moving_lock, suppress(*DATABASE_AWAY):
        with _failures_lock:
            failures = _unstored_failures.copy()
        counters.add(_RECORDS, failures)
        with _failures_lock:
            _unstored_failures -= failures


def note_failed(channel: Channel, count: int) -> None:
    with _failures_lock:
        _unstored_failures["", channel.value, "failed"] += count


def by_channel() -> Counter[tuple[str, str]]:
    """Counts the records by channel and outcome."""
    records: Counter[tuple[str, str]] = Counter()
    with _moving_lock:
        stored = [(labels, total.value) for labels, total in counters.totals(_RECORDS).items()]
        with _failures_lock:
            unstored = list(_unstored_failures.items())
    for (_, channel, outcome), count in stored + unstored:
        records[channel, outcome] += count
    return records


def by_source() -> Counter[str]:
    records: Counter[str] = Counter()
    for (source, _, _), total in counters.totals(_RECORDS).items():
        records[source] += total.value
    return records


def last_success() -> dict[str, datetime]:
    """Returns when each source last gave a record that was not rejected."""
    return _latest("accepted", "duplicate")


def last_rejection() -> dict[str, datetime]:
    return _latest("rejected")


def note_refused_file(source: str) -> None:
    """For a file that nobody was there to see refused."""
    counters.add(_REFUSED_FILES, {(source,): 1})


def last_refused_file() -> dict[str, datetime]:
    return {source: total.updated_at for (source,), total in counters.totals(_REFUSED_FILES).items()}


def _latest(*outcomes: str) -> dict[str, datetime]:
    latest: dict[str, datetime] = {}
    for (source, _, outcome), total in counters.totals(_RECORDS).items():
        if outcome in outcomes and total.value:
            latest[source] = max(total.updated_at, latest.get(source, total.updated_at))
    return latest
