"""Copies landed events into the lake, each exactly once.

Each date has numbered parts. A round adds rows to a date's last part by replacing that one file, and then
records the part's new length together with the landings that are done. After a crash between the two, the next
round cuts the file back to its recorded length before adding, so no row is ever there twice.

No file loses a row that the database does not account for: the writer stops instead.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import structlog
from django.db import transaction

from bunkerflow.database import damage
from bunkerflow.messaging import destinations, relay
from bunkerflow.runtime import leases
from bunkerflow.runtime.follower import Follower, Round
from bunkerflow.runtime.leases import HeldLease, LeaseLost
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.roles import Worker
from ingestion.models import Batch, Revision
from landing import queries, recent
from landing.lake import accounting, aside, documents, layout, storage, tie
from landing.lake.accounting import Unaccounted
from landing.models import LakeDate, LandedEvent, Landing

log = structlog.get_logger(__name__)

LEASE = "lake"
UPKEEP = "lake upkeep"
"""The lease of a reconciliation, a repair or a rebuild, which would each mislead the others."""
FULL_PART_ROWS = 20_000
# Adding to a part means writing it anew, so this many rows get a part of their own if the last has as many.
_WORTH_A_PART_ROWS = 1_000
_EVENTS_PER_ROUND = 100_000
_SECONDS_BETWEEN_ROUNDS = 1.0
_SECONDS_BETWEEN_ROUNDS_OF_AN_IMPORT = 4.0


class Writer:
    """Writes for as long as it holds the lease."""

    def __init__(self, lease: HeldLease, *, is_repair: bool = False) -> None:
        """A repair sets aside what the database does not account for. Any other writer stops at it."""
        self._lease = lease
        self._is_repair = is_repair
        self._files = storage.configured()
        self._documents = documents.Dataset()
        self._touched: set[date] = set()
        self.set_aside: list[str] = []

    def write_round(self, this_round: Round | None = None) -> None:
        """Makes the dates that are marked for it again, and adds the events of this round, or else the next."""
        try:
            self._tie()
            for day in LakeDate.objects.filter(needs_rewrite=True).values_list("date", flat=True):
                self._rewrite(day)
            self._append_landings(this_round or FOLLOWER.next_round(self._lease))
        except LeaseLost:
            # Paused past the lease, this writer may have replaced a file that its successor had added to.
            LakeDate.objects.filter(date__in=self._touched).update(needs_rewrite=True)
            raise
        except Unaccounted as error:
            tie.dispute(error)
            raise

    def remake(self, dates: Iterable[date]) -> None:
        """Makes the dates again, and writes what was waiting. If it dies, the next writer finishes them."""
        mark_for_rewrite(dates)
        self.write_round()
        unwritten = FOLLOWER.waiting_so_far()
        while unwritten.exists():
            self.write_round()

    def remove(self, name: str) -> None:
        self._release(name)
        self._files.delete(name)

    def _tie(self) -> None:
        if tie.holds(self._files):
            return
        if self._is_repair:  # the survey must not meet what is about to be set aside
            for day in LakeDate.objects.filter(needs_rewrite=True).values_list("date", flat=True):
                self._rewrite(day)
        mark_for_rewrite(tie.survey(self._files))
        tie.cut(self._files)
        tie.renew(self._files, self._lease)

    def _append_landings(self, this_round: Round) -> None:
        at_hand = recent.take(this_round.ids)
        others = LandedEvent.objects.filter(landing__id__among=set(this_round.ids) - at_hand.keys())
        by_date = _by_date([*map(layout.lake_table, at_hand.values()), layout.table_of(others)])
        tie.renew(self._files, self._lease, by_date)
        states = LakeDate.objects.in_bulk(by_date)
        written = [
            self._append(states.get(day) or LakeDate(date=day), pa.concat_tables(rows)) for day, rows in by_date.items()
        ]
        with this_round.recording():
            LakeDate.objects.bulk_create(
                written, update_conflicts=True, unique_fields=["date"], update_fields=["part", "rows"]
            )
            tie.settle()

    def _append(self, state: LakeDate, rows: pa.Table) -> LakeDate:
        if state.rows >= FULL_PART_ROWS or min(state.rows, len(rows)) >= _WORTH_A_PART_ROWS:
            state.part, state.rows = state.part + 1, 0
        name = layout.part_name(state.date, state.part)
        if (content := self._files.read(name)) is not None or state.rows:
            kept = layout.decode(content or b"")
            if kept is None or kept.num_rows < state.rows or not kept.schema.equals(layout.SCHEMA):
                log.warning("lake_part_damaged", date=str(state.date), part=state.part)
                return self._append(self._rewrite(state.date), rows)
            if kept.num_rows > state.rows:
                self._release(name)
            rows = pa.concat_tables([kept.slice(0, state.rows), rows])
        self._replace(state.date, state.part, rows)
        state.rows = rows.num_rows
        return state

    def _rewrite(self, day: date) -> LakeDate:
        """Makes a date again from the query store. Meanwhile a reader may miss rows, but meets none twice."""
        mark_for_rewrite([day])
        state, first = LakeDate(date=day), layout.part_name(day, 0)
        written_before = queries.events_between(day, day).filter(LandedEvent.is_written())
        names = self._files.files(layout.folder(day))
        for name in names:
            self._release(name)
        self.set_aside += self._documents.clear(day)
        for name in names:
            if name != first or not written_before.exists():
                self._files.delete(name)
        for part, rows in enumerate(layout.tables_of(written_before, FULL_PART_ROWS)):
            self._replace(day, part, rows)
            state.part, state.rows = part, rows.num_rows
        with transaction.atomic():
            self._lease.confirm()
            state.save()
        return state

    def _release(self, name: str) -> None:
        """Call it before a file loses any row. It returns only once each has another copy."""
        if (content := self._files.read(name)) is None:
            return
        try:
            if accounting.is_copy(name, layout.decode(content)):
                return
        except Unaccounted:
            if not self._is_repair:
                raise
        self.set_aside.append(aside.keep(name, content))

    def _replace(self, day: date, part: int, rows: pa.Table) -> None:
        self._touched.add(day)
        self.set_aside += self._documents.write(layout.part_name(day, part), rows)
        self._files.replace(layout.part_name(day, part), layout.encode(rows))


def _by_date(tables: list[pa.Table]) -> dict[date, list[pa.Table]]:
    """Divides the rows by date. It empties the list, so that no table is held twice."""
    by_date = defaultdict(list)
    while tables:
        table = tables.pop(0)
        days = table["OccurredAtUtc"].cast(pa.timestamp("us")).cast(pa.date32())
        table, start = table.take(pc.sort_indices(days)), 0
        for day, count in sorted((each["values"], each["counts"]) for each in pc.value_counts(days).to_pylist()):
            by_date[day].append(table.slice(start, count))
            start += count
    return by_date


def _follow(this_round: Round) -> None:
    with as_outage():
        Writer(this_round.lease).write_round(this_round)


FOLLOWER = Follower(
    LEASE,
    Landing,
    "written_at",
    "event_count",
    _EVENTS_PER_ROUND,
    _follow,
    has_chores=lambda: LakeDate.objects.filter(needs_rewrite=True).exists(),
    holds_back_prune=True,
)


def check_tie() -> None:
    """Raises `Unaccounted` if the lake is not this database's, also while there is nothing to write."""
    with as_outage():
        files = storage.configured()
        if not tie.holds(files) and (LakeDate.objects.exists() or layout.folders(files)):
            with leases.wait_for(LEASE) as lease:
                Writer(lease).write_round()


def rebuild() -> int:
    """Makes the whole lake again, and returns how many dates it has. Hold `UPKEEP`."""
    with leases.wait_for(LEASE) as lease, as_outage():
        landed = {moment.date() for moment in LandedEvent.objects.datetimes("occurred_at_utc", "day")}
        present = filter(None, layout.folders(storage.configured()).values())
        Writer(lease).remake({*landed, *present, *LakeDate.objects.values_list("date", flat=True)})
    return len(landed)


def mark_for_rewrite(dates: Iterable[date]) -> None:
    marked = [LakeDate(date=day, needs_rewrite=True) for day in sorted(dates)]
    LakeDate.objects.bulk_create(marked, update_conflicts=True, unique_fields=["date"], update_fields=["needs_rewrite"])


@contextmanager
def as_outage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Outage(f"The lake is unavailable: {error}. Its events are safe in the query store.") from error
    except damage.SYMPTOMS as error:
        if found := next(damage.scan([LandedEvent, LakeDate, Landing, Revision, Batch]), None):
            raise Outage(f"Writing to the lake has stopped. {found} `bunkerflow reconcile` says more.") from error
        raise


def workers() -> list[Worker]:
    check_once = cache(check_tie)
    recent.is_wanted.set()

    def checked_step() -> bool:
        check_once()
        return FOLLOWER.step()

    return [Worker("lake", checked_step, _SECONDS_BETWEEN_ROUNDS)]


def alongside() -> list[Worker]:
    if not destinations.registered[destinations.EVENTS].is_loopback:
        return []
    recent.is_wanted.set()
    return [FOLLOWER.as_worker(_SECONDS_BETWEEN_ROUNDS_OF_AN_IMPORT)]


def catch_up() -> None:
    """In loopback mode, lands and writes what was accepted before this call, or waits for whoever is doing so."""
    if relay.drain(destinations.EVENTS):
        FOLLOWER.catch_up()
        check_tie()
