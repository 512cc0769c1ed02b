"""Keeps large landings in memory for this process's lake writer, which then need not read them back."""

import threading
from collections.abc import Iterable

import pyarrow as pa

_WORTH_KEEPING_EVENTS = 1_000
# Another process may write them instead, and then nobody takes them.
_MOST_EVENTS = 200_000

_tables: dict[int, pa.Table] = {}
_lock = threading.Lock()
is_wanted = threading.Event()


def keep(landing_id: int, events: pa.Table) -> None:
    """Call it once the landing has committed."""
    if is_wanted.is_set() and len(events) >= _WORTH_KEEPING_EVENTS:
        with _lock:
            _tables[landing_id] = events
            while sum(map(len, _tables.values())) > _MOST_EVENTS:
                del _tables[next(iter(_tables))]


def take(landing_ids: Iterable[int]) -> dict[int, pa.Table]:
    """Hands over the events of those of the landings that are kept."""
    with _lock:
        return {each: _tables.pop(each) for each in landing_ids if each in _tables}
