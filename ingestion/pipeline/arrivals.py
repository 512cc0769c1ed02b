"""The times of arrival, which order a trade's records where no source version does."""

from datetime import UTC, datetime, timedelta

from django.db import connection

from bunkerflow.runtime import counters

_TICK = timedelta(microseconds=1)
_EPOCH = datetime.fromtimestamp(0, UTC)
_NEXT_FREE = "next_arrival"


def allot(count: int, now: datetime) -> range:
    """Gives out ticks that are later than any that the same trades have had. Call it while they are locked.

    `now` is the database's. On SQLite that is each process's own, so there the times go on from the last one
    given out if the clock is behind it.
    """
    first = tick_of(now)
    if connection.vendor == "sqlite":
        first = max(first, counters.total(_NEXT_FREE))
        counters.put(_NEXT_FREE, {(): first + count})
    return range(first, first + count)


def tick_of(moment: datetime) -> int:
    """Counts the microseconds since 1970."""
    return (moment - _EPOCH) // _TICK


def time_of(tick: int) -> datetime:
    return _EPOCH + _TICK * tick
