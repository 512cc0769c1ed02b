"""Puts events into the query store, each once."""

from collections.abc import Iterable
from functools import partial

import pyarrow as pa
from django.db import transaction
from django.db.models import Count, Subquery, Sum, Value

from bunkerflow.contract import tables
from bunkerflow.contract.events import Event
from bunkerflow.database import arrow, prepared, sql
from bunkerflow.runtime import counters
from bunkerflow.runtime.models import Counter
from landing import recent
from landing.models import LandedEvent, Landing

LANDED_EVENTS = "landed_events"


def land(events: Iterable[Event]) -> int:
    """Lands those that have not landed, and returns how many. Any number of processes may land the same at once."""
    new = {event.event_id: event for event in events}
    with transaction.atomic(savepoint=False):
        sql.lock("events", new)
        for known in LandedEvent.objects.filter(event_id__among=new).values_list("event_id", flat=True):
            del new[str(known)]
        if new:
            land_new(tables.of(list(new.values())))
    return len(new)


def land_new(events: pa.Table) -> None:
    """Lands events that nobody else has had, in the caller's transaction. Their primary key refuses any other."""
    landing = prepared.create(Landing(event_count=len(events)))
    # In the order of the index by time, each row's place in it is near the last one's.
    rows = tables.filled(events).sort_by([("occurred_at_utc", "descending")])
    arrow.insert(LandedEvent, rows, landing_id=landing.pk)
    counters.add(LANDED_EVENTS, {(): len(events)})
    transaction.on_commit(partial(recent.keep, landing.pk, events))


def landed_count() -> int:
    return counters.total(LANDED_EVENTS)


def recount() -> None:
    """Corrects `landed_count` after rows were deleted. One statement reads both figures, so landing may go on."""
    rows = LandedEvent.objects.annotate(all=Value(1)).values("all").annotate(count=Count("*")).values("count")
    counted = Counter.objects.filter(name=LANDED_EVENTS).values("name")
    for surplus in counted.annotate(surplus=Sum("value") - Subquery(rows)).values_list("surplus", flat=True):
        counters.add(LANDED_EVENTS, {(): -int(surplus)})
