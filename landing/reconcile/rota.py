"""Chooses the dates of a scheduled reconciliation: the recent ones, and the next slice of the calendar."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from math import ceil

from django.db.models import Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from bunkerflow.database import damage
from ingestion.models import Batch, Revision
from landing.models import LakeDate, LandedEvent, Landing, Reconciliation
from landing.reconcile.findings import EVERY_DATE, Dates

TURNS = 24
"""So many slices make a round of every date."""

_RECENT_DAYS = 3
# For what was stamped before the last run began, and committed after it had looked.
_OVERLAP = timedelta(hours=1)


def next_dates() -> Dates:
    """After a finding it is every date, so that only a run which has looked everywhere can clear the finding.

    A Kafka gap belongs to no date, and every run looks for it.
    """
    with suppress(*damage.SYMPTOMS):  # a full run names the damage
        last = Reconciliation.last()
        if last and last.started_at and last.discrepancies == last.kafka_gaps:
            first = last.next_slice_from or date.min
            since = min(last.started_at, timezone.now()) - _OVERLAP
            return Dates(first, _end_of_slice(first), _recent(since), is_slice=True)
    return EVERY_DATE


def _end_of_slice(first: date) -> date:
    """Slices adjoin and the last has no end, so a date that the lake should have and lacks is in one too."""
    known = LakeDate.objects.order_by("date").values_list("date", flat=True)
    share = ceil(known.count() / TURNS) or 1
    following = known.filter(date__gte=first)[share : share + 1]
    return next((day - timedelta(days=1) for day in following), date.max)


def _recent(since: datetime) -> frozenset[date]:
    """The last few days, and every date, however old, for which an event was since accepted, landed or written."""
    batches = Batch.objects.filter(received_at__gte=since)
    landings = Landing.objects.filter(Q(landed_at__gte=since) | Q(written_at__gte=since) | Q(written_at=None))
    touched = [
        batches.values_list(TruncDate("received_at"), flat=True),
        Revision.objects.filter(batch__in=batches).values_list("occurred_on", flat=True),
        LandedEvent.objects.filter(landing__in=landings).values_list(TruncDate("occurred_at_utc"), flat=True),
    ]
    days = {timezone.now().date() - timedelta(days=back) for back in range(_RECENT_DAYS)}
    days.update(*(each.distinct() for each in touched))
    if None in days:  # as SQLite gives a date that is none
        raise ValueError("A date cannot be read.")
    return frozenset(days)
