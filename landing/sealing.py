"""Events as leaves of the audit log."""

from typing import Any

import pyarrow as pa
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from bunkerflow.audit.kinds import Kind
from bunkerflow.contract import events, tables
from bunkerflow.database import arrow
from ingestion.models import Revision
from landing.models import LandedEvent, Landing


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


EVENTS = Kind(
    "event",
    LandedEvent,
    _leaves,
    backlog=Landing,
    backlog_id="landing_id",
    waiting_since="landed_at",
    size="event_count",
    size_per_round=10_000,
    unaccounted=_never_accepted,
)
