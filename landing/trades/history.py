"""What became of each revision of a trade."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Event
from bunkerflow.contract.fields import Payload
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.models import Batch, Intervention, Revision
from ingestion.values import identity
from ingestion.values.codes import BadValue
from landing.bus.reading import events_in
from landing.models import LandedEvent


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
    act: AuditEntry | None = None
    """Says who and why, if an operator made the revision."""


class Trade(NamedTuple):
    source: str
    record_id: str
    steps: list[Step]
    letters: list[DeadLetter]


def of(source: str, record_id: str, newest: int | None = None) -> Trade | None:
    """Returns a trade's history, or None if nothing has arrived under this name, or nothing could."""
    try:
        key = identity.source_name(source), identity.record_id(record_id)
    except BadValue:
        return None
    letters = DeadLetter.objects.filter(source=key[0], record_id=key[1]).defer("raw", "fields_json")
    trade = Trade(*key, revisions(*key, newest), list(letters.order_by("-id")[:newest])[::-1])
    return trade if trade.steps or trade.letters else None


def revisions(source: str, record_id: str, newest: int | None = None) -> list[Step]:
    """Returns a trade's revisions, oldest first. `newest` keeps only so many."""
    latest_first = Revision.objects.filter(source=source, record_id=record_id).order_by("-number")
    # One more, to tell what the oldest of them changed.
    stored = list(latest_first[: newest and newest + 1])[::-1]
    rows = LandedEvent.objects.filter(event_id__among=[each.event_id for each in stored]).select_related("landing")
    landed = {row.revision: row for row in rows}
    marks = dict(Intervention.objects.filter(source=source, record_id=record_id).values_list("revision", "act_id"))
    acts = AuditEntry.objects.only("actor", "reason").in_bulk(marks.values())
    steps: list[Step] = []
    previous: Payload | None = None
    for revision in stored:
        step = _step(revision, landed.get(revision.number))
        payload = step.event.payload if step.event else None
        step.changes = differences(previous, payload) if steps else []
        step.act = acts.get(marks.get(revision.number, 0))
        steps.append(step)
        previous = payload
    return steps[-newest:] if newest else steps


def last_live(trade: Trade) -> Payload | None:
    """What the trade is or, if it is cancelled, what it was."""
    return next((step.event.payload for step in reversed(trade.steps) if step.event and step.event.payload), None)


def differences(before: Payload | None, after: Payload | None) -> list[Difference]:
    old, new = values(before), values(after)
    return [Difference(name, old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)]


def values(payload: Payload | None) -> dict[str, Any]:
    return jsontext.loads(jsontext.dumps(payload.to_json())) if payload else {}


def _step(revision: Revision, landed: LandedEvent | None) -> Step:
    """Gathers what is known of one revision. Retention removes raw input and outbox entries, so either may be gone."""
    batch = Batch.objects.filter(pk=revision.batch_id).first()
    origin, raw = batch.raw_record(revision.position) if batch and batch.raw_records else ("", None)
    entries = OutboxEntry.objects.filter(batch_id=revision.batch_id, destination=EVENTS, is_resend=False)
    entry = entries.defer("messages").first()
    queued = entry.bodies[revision.position :][:1] if entry and not landed else []
    event = landed.to_event() if landed else next(events_in(queued), None)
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
