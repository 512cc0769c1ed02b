"""Following a trade: finding it, and what became of each of its revisions."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Event, Payload, decode_event
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.models import Batch, Revision
from ingestion.pipeline import identity
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.records import TradeKey
from landing.models import LandedEvent

_IMO = re.compile(r"(?:IMO\s*)?([0-9]{7})", re.IGNORECASE)


class Difference(NamedTuple):
    field: str
    before: Any
    after: Any


@dataclass
class Step:
    """One revision's way from its source to the lake. A time is None until that has happened."""

    revision: Revision
    event: Event | None
    origin: str
    raw: bytes | None
    changes: list[Difference]
    accepted_at: datetime | None
    published_at: datetime | None
    landed_at: datetime | None
    written_at: datetime | None


class Trade(NamedTuple):
    source: str
    record_id: str
    steps: list[Step]
    letters: list[DeadLetter]


def of(source: str, record_id: str) -> Trade | None:
    """None if nothing has arrived under this name, or nothing could."""
    try:
        key = identity.source_name(source), identity.record_id(record_id)
    except BadValue:
        return None
    letters = DeadLetter.objects.filter(source=key[0], record_id=key[1]).defer("raw", "fields_json")
    trade = Trade(*key, revisions(*key), list(letters.order_by("id")))
    return trade if trade.steps or trade.letters else None


def revisions(source: str, record_id: str) -> list[Step]:
    """Oldest first."""
    stored = list(Revision.objects.filter(source=source, record_id=record_id).order_by("number"))
    rows = LandedEvent.objects.filter(event_id__among=[each.event_id for each in stored]).select_related("landing")
    landed = {row.revision: row for row in rows}
    steps: list[Step] = []
    previous: Payload | None = None
    for revision in stored:
        step = _step(revision, landed.get(revision.number))
        payload = step.event.payload if step.event else None
        step.changes = differences(previous, payload) if steps else []
        steps.append(step)
        previous = payload
    return steps


def differences(before: Payload | None, after: Payload | None) -> list[Difference]:
    old, new = values(before), values(after)
    return [Difference(name, old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)]


def values(payload: Payload | None) -> dict[str, Any]:
    return jsontext.loads(jsontext.dumps(payload.to_json())) if payload else {}


def search(text: str, limit: int) -> dict[TradeKey, LandedEvent | None]:
    """The trades with this record id, event id, reference or vessel, each with its latest landed event."""
    keys: list[TradeKey] = []
    with suppress(ValueError):
        keys += LandedEvent.objects.filter(event_id=UUID(text)).values_list("source_system", "source_record_id")
    if not keys:
        spellings = {text, text.upper()}
        for model in (Revision, DeadLetter):
            keys += model.objects.filter(record_id__in=spellings).values_list("source", "record_id").distinct()[:limit]
        match = Q(trade_reference__in=spellings)
        if imo := _IMO.fullmatch(text):
            match |= Q(vessel_imo=imo[1])
        # Sorting by a column without an index makes this one pass over the table, not a walk of the date index.
        found = LandedEvent.objects.filter(match).order_by("-traded_at_utc")
        keys += found.values_list("source_system", "source_record_id")[:limit]
    return _latest_events(list(dict.fromkeys(keys))[:limit])


def _latest_events(keys: list[TradeKey]) -> dict[TradeKey, LandedEvent | None]:
    trades: dict[TradeKey, LandedEvent | None] = dict.fromkeys(keys)
    stored = Revision.objects.filter(record_id__among=[record_id for _, record_id in keys])
    ids = [each.event_id for each in stored if (each.source, each.record_id) in trades]
    for row in LandedEvent.objects.filter(event_id__among=ids).order_by("revision"):
        trades[row.source_system, row.source_record_id] = row
    return trades


def _step(revision: Revision, landed: LandedEvent | None) -> Step:
    """Retention removes raw input and outbox entries, so either may be gone."""
    batch = Batch.objects.filter(pk=revision.batch_id).first()
    origin, raw = batch.raw_record(revision.position) if batch and batch.raw_records else ("", None)
    entries = OutboxEntry.objects.filter(batch_id=revision.batch_id, destination=EVENTS, is_resend=False)
    entry = entries.defer("messages").first()
    event = landed.to_event() if landed else decode_event(entry.bodies[revision.position]) if entry else None
    return Step(
        revision,
        event,
        origin,
        raw,
        changes=[],
        accepted_at=event.ingested_at_utc if event else None,
        published_at=entry.published_at if entry else batch.published_at if batch else None,
        landed_at=landed.landing.landed_at if landed else None,
        written_at=landed.landing.written_at if landed else None,
    )
