"""Events as leaves of the audit log."""

from itertools import starmap
from typing import Any

import pyarrow as pa
from django.db.models import QuerySet, Sum, TextField
from django.db.models.functions import Cast

from bunkerflow.audit.kinds import Kind
from bunkerflow.contract import events, tables
from bunkerflow.database import arrow, portions
from ingestion.models import Batch, Revision
from landing import store
from landing.models import LandedEvent, Landing

_MOST_OVERTAKING = 20_000
"""So many later events may have landed before one that is still found on its way."""


def _leaves(landed: QuerySet[LandedEvent]) -> list[bytes]:
    """Returns each event's JSON, with its kind in front. Signed logs rest on that form: it must never change."""
    rows = arrow.table(landed.values_list(*tables.EVENTS.names), tables.EVENTS)
    if not len(rows):
        return []
    leaves = [b'{"kind":"event",' + each[1:] for each in tables.encode(rows)]
    bare = rows.filter(pa.array([b',"payload":null,' in leaf for leaf in leaves]))
    if any(bare[name].null_count < len(bare) for name in tables.PAYLOADS.names):
        raise ValueError("an event has a part of a payload, which its leaf would not show")
    return leaves


def _never_accepted(landed: QuerySet[Any]) -> set[str]:
    rows = list(landed.values_list(Cast("pk", TextField()), "source_record_id"))
    revisions = Revision.objects.filter(record_id__among={record_id for _, record_id in rows})
    accepted = {events.event_id(*each) for each in revisions.values_list("source", "record_id", "number")}
    return {EVENTS.name_as_stored(id).removeprefix("event ") for id, _ in rows} - accepted


def _is_on_the_bus(event_id: str) -> bool:
    """No index has an accepted event's id, so this searches the latest batches: a few more than have yet to land."""
    missing = Batch.objects.aggregate(all=Sum("accepted", default=0))["all"] - store.landed_count()
    if missing <= 0:
        return False
    batches, reach = Batch.objects.filter(accepted__gt=0).order_by("-id"), missing + _MOST_OVERTAKING
    ids = portions.first(batches, "accepted", total=reach, rows=reach).ids
    keys = Revision.objects.filter(batch__id__among=ids).values_list("source", "record_id", "number")
    return event_id in starmap(events.event_id, keys.iterator())


EVENTS = Kind(
    "event",
    LandedEvent,
    _leaves,
    backlog=Landing,
    backlog_id="landing_id",
    waiting_since="landed_at",
    size="event_count",
    size_per_transaction=10_000,
    unaccounted=_never_accepted,
    is_on_its_way=_is_on_the_bus,
)
