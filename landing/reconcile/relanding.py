"""Puts proven events into the query store, in place of whatever has their ids."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.utils import timezone

from bunkerflow.contract.events import Event
from bunkerflow.database import sql
from landing import store
from landing.lake import writer
from landing.models import LandedEvent, Landing
from landing.reconcile import derived


@transaction.atomic
def replace(events: Sequence[Event], also_drop: Iterable[str] = ()) -> None:
    """Hold the writer's lease. The lake may have them already, so they reach it as their dates are made again."""
    event_ids = {event.event_id for event in events}
    dropped = event_ids.union(also_drop)
    sql.lock("events", dropped)
    LandedEvent.objects.filter(event_id__among=dropped).delete()
    store.land(events)
    landings = LandedEvent.objects.filter(event_id__among=event_ids).values("landing_id")
    Landing.objects.filter(id__in=landings).update(written_at=timezone.now())
    writer.mark_for_rewrite({event.occurred_at_utc.date() for event in events})
    for tell in derived.on_replacement:
        tell()
