"""Takes events back from the lake into a database that is older than it, or empty.

The database may since have given an event's id to another change of the same trade. The lake's event was published
first and keeps the id; the database's changes follow it as new revisions.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec
from django.db import transaction
from django.db.models import F

from bunkerflow.audit import trail, withdrawals
from bunkerflow.contract.events import Channel, Event, content_digest
from bunkerflow.database import blobs, sql
from bunkerflow.messaging import outbox
from bunkerflow.messaging.destinations import EVENTS
from ingestion.models import Batch, Revision
from landing import sealing
from landing.lake import storage
from landing.reconcile import relanding, strangers
from landing.reconcile.originals import Originals

ORIGIN = "the lake, after a restore"


class Restored(msgspec.Struct):
    taken_back: int = 0
    renumbered: int = 0


class _Merge(msgspec.Struct):
    """What becomes of one trade."""

    taken: list[Event]
    versions: dict[int, str]
    """By revision, what is known of the source's version. The lake does not hold it."""
    repeats: list[Revision] = []
    """The database's revisions that are only the lake's, sent again."""
    moved: list[tuple[Revision, Event]] = []


def take_back() -> Restored:
    """Hold the writer's and the sealer's leases. Ingestion may go on, and the next run finishes an interrupted one."""
    restored, originals = Restored(), Originals()
    for trades in strangers.portions(storage.configured()):
        with transaction.atomic():
            sql.lock("trades", (f"{first.source_system}:{first.source_record_id}" for first, *_ in trades))
            known = _histories([first for first, *_ in trades])
            planned = (
                _merge(each, known[each[0].source_system, each[0].source_record_id], originals) for each in trades
            )
            merges = list(filter(None, planned))
            _store(merges)
        restored.taken_back += sum(len(merge.taken) for merge in merges)
        restored.renumbered += sum(len(merge.moved) for merge in merges)
    return restored


def _histories(events: Sequence[Event]) -> dict[tuple[str, str], list[Revision]]:
    histories: dict[tuple[str, str], list[Revision]] = defaultdict(list)
    for revision in Revision.objects.filter(
        source__among={event.source_system for event in events},
        record_id__among={event.source_record_id for event in events},
    ).order_by("number"):
        histories[revision.source, revision.record_id].append(revision)
    return histories


def _merge(events: list[Event], history: list[Revision], originals: Originals) -> _Merge | None:
    """None if there is nothing to take, or no way to take it that leaves the newest change current."""
    digests = {revision.number: bytes(revision.digest) for revision in history}
    unknown = [event for event in events if digests.get(event.revision) != content_digest(event.payload)]
    if not unknown:
        return None
    fork = next((event.revision for event in unknown if event.revision in digests), None)
    if fork is None:
        # Of several, a retry of an earlier one must not pass for the newer version: without one, it is held.
        return _Merge(unknown, {unknown[0].revision: history[-1].version} if history and len(unknown) == 1 else {})

    merge = _Merge([event for event in events if event in unknown or event.revision > fork], {})
    displaced = [revision for revision in history if revision.number >= fork]
    ahead = (event for event in merge.taken if event.revision >= fork)
    while displaced and (same := _first_with(bytes(displaced[0].digest), ahead)):
        merge.versions[same.revision] = displaced[0].version
        merge.repeats.append(displaced.pop(0))
    for number, revision in enumerate(displaced, events[-1].revision + 1):
        event = originals.of(revision)
        if event is None or event.ingested_at_utc < events[-1].ingested_at_utc:
            return None
        again = Event.of(
            revision.source, revision.record_id, number, event.payload, event.channel, event.ingested_at_utc
        )
        merge.moved.append((revision, again))
    return merge


def _first_with(digest: bytes, events: Iterable[Event]) -> Event | None:
    return next((event for event in events if content_digest(event.payload) == digest), None)


def _store(merges: list[_Merge]) -> None:
    vacated = []
    for merge in merges:
        for revision in [*merge.repeats, *(revision for revision, _ in merge.moved)]:
            vacated.append(revision.event_id)
            Revision.objects.filter(pk=revision.pk).delete()
        for revision in merge.repeats:
            Batch.objects.filter(pk=revision.batch_id).update(accepted=F("accepted") - 1, duplicate=F("duplicate") + 1)
        for revision, event in merge.moved:
            revision.number = event.revision
            revision.save(force_insert=True)
            outbox.enqueue(EVENTS, [event.encode()], batch_id=revision.batch_id, is_resend=True)
    arrivals: dict[tuple[Channel, datetime], list[tuple[Event, str]]] = defaultdict(list)
    for merge in merges:
        for event in merge.taken:
            arrivals[event.channel, event.ingested_at_utc].append((event, merge.versions.get(event.revision, "")))
    for (channel, moment), together in arrivals.items():
        _store_batch(channel, moment, together)
    moved = [event for merge in merges for _, event in merge.moved]
    withdrawals.withdraw(
        sealing.EVENTS, vacated, trail.COMMAND_LINE, "After a restore, the lake's events had these ids."
    )
    relanding.replace([*(event for merge in merges for event in merge.taken), *moved], also_drop=vacated)


def _store_batch(channel: Channel, received_at: datetime, events: list[tuple[Event, str]]) -> None:
    sources = {event.source_system for event, _ in events}
    batch = Batch.objects.create(
        source=sources.pop() if len(sources) == 1 else "",
        channel=channel.value,
        origin=ORIGIN,
        received_at=received_at,
        received=len(events),
        accepted=len(events),
        duplicate=0,
        rejected=0,
        raw_records=blobs.pack([(ORIGIN, event.encode()) for event, _ in events]),
    )
    Revision.objects.bulk_create(
        Revision(
            source=event.source_system,
            record_id=event.source_record_id,
            number=event.revision,
            digest=content_digest(event.payload),
            version=version,
            occurred_on=event.occurred_at_utc.date(),
            arrived_at=received_at,
            batch=batch,
            position=position,
        )
        for position, (event, version) in enumerate(events)
    )
