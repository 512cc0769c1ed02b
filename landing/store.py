"""Puts events into the query store, each once."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Count, Subquery, Sum, Value
from msgspec.structs import astuple

from bunkerflow.contract.events import Event, Payload
from bunkerflow.database import sql
from bunkerflow.messaging.models import Counter
from bunkerflow.runtime import counters
from landing.models import LandedEvent, Landing

LANDED_EVENTS = "landed_events"

_COLUMNS = [*Event.__struct_fields__[:-1], *Payload.__struct_fields__, "landing_id"]
_NO_PAYLOAD = (None,) * len(Payload.__struct_fields__)


def land(events: Iterable[Event]) -> int:
    """Returns how many were new. Any number of processes may land the same events at once."""
    new = {event.event_id: event for event in events}
    with transaction.atomic(savepoint=False):
        sql.lock("events", new)
        for known in LandedEvent.objects.filter(event_id__among=new).values_list("event_id", flat=True):
            del new[str(known)]
        if new:
            landing = Landing.objects.create(event_count=len(new))
            sql.insert(LandedEvent, _COLUMNS, [_row(event, landing.pk) for event in new.values()])
            counters.add(LANDED_EVENTS, {(): len(new)})
    return len(new)


def landed_count() -> int:
    return counters.total(LANDED_EVENTS)


def recount() -> None:
    """Corrects `landed_count` after rows were deleted. One statement reads both figures, so landing may go on."""
    rows = LandedEvent.objects.annotate(all=Value(1)).values("all").annotate(count=Count("*")).values("count")
    counted = Counter.objects.filter(name=LANDED_EVENTS).values("name")
    for surplus in counted.annotate(surplus=Sum("value") - Subquery(rows)).values_list("surplus", flat=True):
        counters.add(LANDED_EVENTS, {(): -int(surplus)})


def _row(event: Event, landing_id: int) -> tuple[Any, ...]:
    identity, kind, schema, source, record_id, revision, channel, occurred, ingested, payload = astuple(event)
    trade = astuple(payload) if payload else _NO_PAYLOAD
    return (
        identity,
        str(kind),
        schema,
        source,
        record_id,
        revision,
        str(channel),
        occurred,
        ingested,
        *trade,
        landing_id,
    )
