"""Drops what has served its purpose.

Revisions, receipts, raw records and landed events stay for good, since deduplication, repairs and rebuilds
rest on them.
"""

from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.database import damage, portions, sql
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from bunkerflow.orders.workflow import housekeeping
from bunkerflow.runtime import follower
from ingestion.channels.pull.runs import prune_runs
from ingestion.models import Batch, Revision
from landing.bus import reading
from landing.models import LandedEvent, Landing, LetterStub, Reconciliation
from landing.reconcile import unreadable

_ROWS_AT_A_TIME = 1_000
_EVENTS_AT_A_TIME = 10_000


class Pruned(msgspec.Struct, rename="camel"):
    outbox_entries: int
    empty_batches: int
    dead_letters: int
    runs: int
    orders: int | msgspec.UnsetType = msgspec.UNSET
    """Only where `BUNKERFLOW_ORDER_RETENTION_DAYS` is set."""


def prune(days: int, by: str = trail.SYSTEM) -> Pruned:
    """Touches only what is older than `days`. Each transaction is short, so ingestion goes on meanwhile."""
    before = timezone.now() - timedelta(days=days)
    published = damage.without(OutboxEntry.objects.filter(published_at__lt=before), unreadable.scan([OutboxEntry]))
    last_id, discrepancies = Reconciliation.objects.order_by("id").values_list("id", "discrepancies").last() or (0, 0)
    reconciliations = Reconciliation.objects.filter(id__lt=last_id)
    # While the stores are known to be wrong, the outbox may hold the only sound copy of an event.
    events = published.none() if discrepancies else published.filter(destination=EVENTS)
    empty = Batch.objects.filter(~Exists(Revision.objects.filter(batch=OuterRef("pk"))), accepted=0)
    pruned = Pruned(
        outbox_entries=_drop_landed(events) + _drop(published.exclude(destination=EVENTS)),
        empty_batches=_drop(empty.filter(received_at__lt=before)),
        dead_letters=_drop_letters(before),
        runs=_drop(reconciliations.filter(finished_at__lt=before)) + prune_runs(before),
        orders=_drop_orders(by),
    )
    if by != trail.SYSTEM or any(msgspec.structs.astuple(pruned)):
        trail.record(by, "prune", "the database", after=pruned, reason=f"Older than {days} days.")
    return pruned


def _drop_orders(by: str) -> int | msgspec.UnsetType:
    """Removes finished orders by a setting of their own, which a shorter `days` does not override."""
    days = settings.BUNKERFLOW_ORDER_RETENTION_DAYS
    return msgspec.UNSET if days is None else housekeeping.prune(timezone.now() - timedelta(days=days), by)


def _drop_letters(before: datetime) -> int:
    """Only resolved ones go. A discarded letter is what keeps its record out, and a repair what keeps it mended."""
    resolved = DeadLetter.objects.filter(state=DeadLetter.State.RESOLVED, repaired_revision=None)
    spent, dropped = resolved.filter(closed_at__lt=before, last_seen_at__lt=before), 0
    for ids in portions.all_ids(spent, rows=_ROWS_AT_A_TIME):
        with transaction.atomic():
            locked = list(spent.filter(id__among=ids).select_for_update().values_list("id", flat=True))
            letters = DeadLetter.objects.filter(id__among=locked)
            LetterStub.objects.filter(pk__in=letters.values("fingerprint")).delete()
            dropped += _drop(letters)
    return dropped


def _drop_landed(entries: QuerySet[OutboxEntry]) -> int:
    """An entry goes once each of its events is in the query store and the lake, so that either can mend the other.

    What cannot be read in it can mend nothing, and if it never landed, its dead letter has its bytes.
    """
    dropped = 0
    for ids in portions.all_ids(entries, "message_count", total=_EVENTS_AT_A_TIME, rows=_ROWS_AT_A_TIME):
        carried = {
            each: {event.event_id for event in reading.events_in(each.bodies)} for each in entries.filter(id__among=ids)
        }
        landed = LandedEvent.objects.filter(event_id__among=set().union(*carried.values()))
        for landings in follower.held_back(Landing):
            landed = landed.exclude(landing_id__in=landings)
        safe = set(map(str, landed.values_list("event_id", flat=True)))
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
