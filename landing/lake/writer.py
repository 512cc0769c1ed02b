"""Copies landed events into the lake, each exactly once.

Each date has numbered parts. A round adds rows to a date's last part by replacing that one file, and then
records the part's new length together with the landings that are done. After a crash between the two, the next
round cuts the file back to its recorded length before adding, so no row is ever there twice.
"""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc
import structlog
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from bunkerflow.messaging import destinations, leases, outbox, relay
from bunkerflow.messaging.leases import HeldLease, LeaseLost
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.roles import Worker
from landing.lake import layout, storage
from landing.models import LakeDate, LandedEvent, Landing

log = structlog.get_logger(__name__)

LEASE = "lake"
FULL_PART_ROWS = 20_000
_EVENTS_PER_ROUND = 20_000
_LANDINGS_PER_ROUND = 5_000
_SECONDS_BETWEEN_ROUNDS = 1.0


class Writer:
    """Writes for as long as it holds the lease."""

    def __init__(self, lease: HeldLease) -> None:
        self._lease = lease
        self._files = storage.configured()
        self._touched: set[date] = set()

    def write_round(self) -> bool:
        """Returns whether more is waiting."""
        try:
            for state in LakeDate.objects.filter(needs_rewrite=True):
                self._rewrite(state)
            return self._append_unwritten()
        except LeaseLost:
            # Paused past the lease, this writer may have replaced a file that its successor had added to.
            LakeDate.objects.filter(date__in=self._touched).update(needs_rewrite=True)
            raise
        except OSError as error:
            raise Outage(f"The lake cannot be written: {error}. Its events wait in the query store.") from error

    def _append_unwritten(self) -> bool:
        sizes = dict(Landing.unwritten().values_list("id", "event_count")[:_LANDINGS_PER_ROUND])
        ahead = accumulate(sizes.values(), initial=0)
        landings = [id for id, count in zip(sizes, ahead, strict=False) if count < _EVENTS_PER_ROUND]
        by_date = dict(_by_date(layout.table_of(LandedEvent.objects.filter(landing__id__among=landings))))
        states = LakeDate.objects.in_bulk(by_date)
        written = [self._append(states.get(day) or LakeDate(date=day), rows) for day, rows in by_date.items()]
        with transaction.atomic():
            self._lease.confirm()
            LakeDate.objects.bulk_create(
                written, update_conflicts=True, unique_fields=["date"], update_fields=["part", "rows"]
            )
            Landing.objects.filter(id__among=landings).update(written_at=timezone.now())
        return len(landings) < len(sizes) or len(sizes) == _LANDINGS_PER_ROUND

    def _append(self, state: LakeDate, rows: pa.Table) -> LakeDate:
        if state.rows >= FULL_PART_ROWS:
            state.part, state.rows = state.part + 1, 0
        if state.rows:
            content = self._files.read(layout.part_name(state.date, state.part))
            kept = layout.decode(content) if content else None
            if kept is None or kept.num_rows < state.rows:
                log.warning("lake_part_damaged", date=str(state.date), part=state.part)
                return self._append(self._rewrite(state), rows)
            rows = pa.concat_tables([kept.slice(0, state.rows), rows])
        self._replace(state.date, state.part, rows)
        state.rows = rows.num_rows
        return state

    def _rewrite(self, state: LakeDate) -> LakeDate:
        """Makes a date again from the query store. Meanwhile a reader may miss rows, but meets none twice."""
        LakeDate.objects.filter(date=state.date).update(needs_rewrite=True)
        first = layout.part_name(state.date, 0)
        for name in self._files.files(layout.folder(state.date)):
            if name != first:
                self._files.delete(name)
        state = LakeDate(date=state.date)
        for part, rows in enumerate(_written_before(state.date)):
            self._replace(state.date, part, rows)
            state.part, state.rows = part, rows.num_rows
        if not state.rows and self._files.read(first) is not None:
            self._files.delete(first)
        with transaction.atomic():
            self._lease.confirm()
            state.save()
        return state

    def _replace(self, day: date, part: int, rows: pa.Table) -> None:
        self._touched.add(day)
        self._files.replace(layout.part_name(day, part), layout.encode(rows))


def _by_date(table: pa.Table) -> Iterator[tuple[date, pa.Table]]:
    days = pc.cast(table["OccurredAtUtc"], pa.date32())
    for day in pc.unique(days):
        yield day.as_py(), table.filter(pc.equal(days, day))


def _written_before(day: date) -> Iterator[pa.Table]:
    """The date's events that earlier rounds wrote, a part at a time."""
    start = datetime(day.year, day.month, day.day, tzinfo=UTC)
    events = LandedEvent.objects.filter(
        occurred_at_utc__gte=start,
        occurred_at_utc__lt=start + timedelta(days=1),
        landing__written_at__isnull=False,
    ).order_by("-occurred_at_utc", "event_id")
    rest = events
    while (rows := layout.table_of(rest[:FULL_PART_ROWS])).num_rows:
        yield rows
        moment, event_id = rows["OccurredAtUtc"][-1].as_py(), rows["EventId"][-1].as_py()
        rest = events.filter(Q(occurred_at_utc__lt=moment) | Q(occurred_at_utc=moment, event_id__gt=event_id))


def step() -> bool:
    if not (Landing.unwritten().exists() or LakeDate.objects.filter(needs_rewrite=True).exists()):
        return False
    with leases.hold(LEASE) as lease:
        return Writer(lease).write_round() if lease else False


def workers() -> list[Worker]:
    return [Worker("lake", step, _SECONDS_BETWEEN_ROUNDS)]


def catch_up() -> None:
    """In loopback mode, lands and writes what was accepted before this call, or waits for whoever is doing so."""
    bus = destinations.registered[destinations.EVENTS]
    if not bus.is_loopback:
        return
    undelivered, delivery = outbox.waiting(bus.name).filter(created_at__lte=timezone.now()), relay.Relay(bus)
    while undelivered.exists():
        delivery.step()
    unwritten = Landing.unwritten().filter(landed_at__lte=timezone.now())
    while unwritten.exists():
        if not step() and unwritten.exists():
            time.sleep(0.1)
