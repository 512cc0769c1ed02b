"""Drops what has served its purpose.

Revisions, receipts, raw records and landed events stay for good, since deduplication, repairs and rebuilds
rest on them.
"""

from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from bunkerflow.database import portions, sql
from bunkerflow.messaging import relay
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.channels.pull.runs import prune_runs
from ingestion.models import Batch
from landing.bus import letters
from landing.bus.reading import events_in
from landing.models import LandedEvent, Reconciliation

_ROWS_AT_A_TIME = 1_000
_EVENTS_AT_A_TIME = 10_000


class Pruned(msgspec.Struct, rename="camel"):
    outbox_entries: int
    empty_batches: int
    dead_letters: int
    runs: int


def prune(days: int) -> Pruned:
    """Touches only what is older than `days`. Each transaction is short, so ingestion goes on meanwhile."""
    before = timezone.now() - timedelta(days=days)
    published = OutboxEntry.objects.filter(published_at__lt=before)
    last_reconciliation = Reconciliation.last()
    reconciliations = Reconciliation.objects.filter(id__lt=last_reconciliation.pk if last_reconciliation else 0)
    return Pruned(
        outbox_entries=_drop_landed(published.filter(destination=EVENTS))
        + _drop(published.exclude(destination=EVENTS)),
        empty_batches=_drop(Batch.objects.filter(accepted=0, received_at__lt=before)),
        dead_letters=_drop(_spent_letters(before)),
        runs=_drop(reconciliations.filter(finished_at__lt=before)) + prune_runs(before),
    )


def _spent_letters(before: datetime) -> QuerySet[DeadLetter]:
    """A letter that is still being seen is not old, since dropping a discarded one would reopen it.

    Two kinds are never spent: one that records a repair, and one that explains why an event has not landed.
    """
    closed = DeadLetter.objects.exclude(state=DeadLetter.State.OPEN)
    old = closed.filter(closed_at__lt=before, last_seen_at__lt=before, repaired_revision=None)
    return old.exclude(kind__in=[relay.UNSENDABLE, letters.KIND], state=DeadLetter.State.DISCARDED)


def _drop_landed(entries: QuerySet[OutboxEntry]) -> int:
    """An entry goes once each of its events is in the query store and the lake, so that either can mend the other.

    What cannot be read in it can mend nothing, and if it never landed, its dead letter has its bytes.
    """
    dropped = 0
    for ids in portions.all_ids(entries, "message_count", total=_EVENTS_AT_A_TIME, rows=_ROWS_AT_A_TIME):
        carried = {each: {event.event_id for event in events_in(each.bodies)} for each in entries.filter(id__among=ids)}
        landed = LandedEvent.objects.filter(event_id__among=set().union(*carried.values()))
        safe = set(map(str, landed.exclude(landing__written_at=None).values_list("event_id", flat=True)))
        spent = [entry for entry, event_ids in carried.items() if event_ids <= safe]
        with transaction.atomic():
            originals = [(entry.published_at, entry.batch_id) for entry in spent if not entry.is_resend]
            sql.update(Batch, ["published_at"], ["id"], originals)
            dropped += OutboxEntry.objects.filter(id__among=[entry.pk for entry in spent]).delete()[0]
    return dropped


def _drop(rows: QuerySet[Any]) -> int:
    dropped = 0
    for ids in portions.all_ids(rows, rows=_ROWS_AT_A_TIME):
        dropped += rows.filter(id__among=ids).only("id").delete()[1].get(rows.model._meta.label, 0)
    return dropped
