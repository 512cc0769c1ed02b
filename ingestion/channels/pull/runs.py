"""One pull from start to end, and the record that is kept of it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime

import structlog
from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from bunkerflow import tracing
from bunkerflow.contract.events import Channel
from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.runtime import leases
from ingestion.channels.pull.errors import PullError, PullUnderWay
from ingestion.channels.pull.feed import Feed, Portion, settings_of
from ingestion.channels.pull.missing import MissingRows
from ingestion.channels.pull.movement import Movement
from ingestion.models import Import, PullRun
from ingestion.monitoring import pull_status
from ingestion.pipeline import imports
from ingestion.pipeline.accept import accept, candidates, counting_failures
from ingestion.pipeline.batches import Candidates
from ingestion.pipeline.records import Candidate, Result
from ingestion.pipeline.repeated_ids import RepeatedIds
from ingestion.pipeline.results import Counts

log = structlog.get_logger(__name__)

Watcher = Callable[[list[Result]], None]


def unwatched(results: list[Result]) -> None:
    pass


class Run:
    """One pull in progress. It is made by `begin`, and good only within its block."""

    def __init__(self, feed: Feed, lease: leases.HeldLease, record: PullRun, import_id: int) -> None:
        self.record, self._import_id = record, import_id
        self._feed, self._lease = feed, lease
        self._repeats, self._movement = RepeatedIds(), Movement()
        self._missing = MissingRows(feed) if feed.tells_missing_rows else None
        self._counts = Counts()

    def read_to_the_end(self, watcher: Watcher = unwatched) -> PullRun:
        """Reads and stores the whole source.

        A fault of the source's is the outcome, not an exception. What was stored before it stays.
        """
        try:
            for portion in self._feed.portions(f"pull {self.record.pk}, ", looks_twice=True):
                watcher(self._store(portion))
            if self._missing:
                self._report_missing(self._missing, watcher)
        except PullError as error:
            self._stop(PullRun.Outcome.FAILED, str(error), error.retry_at)
        except BaseException as error:
            with suppress(*DATABASE_AWAY):  # the next run then closes the record
                self._stop(PullRun.Outcome.INTERRUPTED, f"The run was cut short ({type(error).__name__}).")
            raise
        self._log()
        return self.record

    def close(self) -> None:
        self._repeats.close()
        self._movement.close()
        if self._missing:
            self._missing.close()

    def _store(self, portion: Portion) -> list[Result]:
        """Stores one portion.

        The rows, their counts and, with the last of them, the cursor and the outcome commit together.
        """
        cursor, missing = self._feed.cursor, self._missing
        with counting_failures(Channel.BATCH, len(portion.records)):
            unread = Candidates.of(self._movement.to_store(list(candidates(portion.records)), portion.visit))
            self._repeats.flag(unread)
            batch = list(unread)
            if cursor:
                cursor.note(candidate.record for candidate in batch)
                cursor.hold_old_entries(batch)
            self.record.pages = max(self.record.pages, portion.visit.number)
            with transaction.atomic():
                results = self._accept(batch, f"page {portion.visit.number}")
                if missing:
                    missing.note(batch)
                    missing.remember(batch)
                self._save(is_last=portion.is_last and not missing)
        return results

    def _report_missing(self, missing: MissingRows, watcher: Watcher) -> None:
        for cancellations in missing.cancellations(f"pull {self.record.pk}, ", self.record.pages):
            batch = list(candidates(cancellations))
            with transaction.atomic():
                results = self._accept(batch, "missing rows")
                missing.note_reported(cancellations)
                self._save(is_last=False)
            watcher(results)
        with transaction.atomic():
            self._save(is_last=True)

    def _accept(self, batch: list[Candidate], place: str) -> list[Result]:
        record = self.record
        results = list(accept(batch, Channel.BATCH, f"pull {record.pk}, {place}", import_id=self._import_id))
        counts = self._counts.add(results)
        record.accepted, record.duplicate, record.rejected = counts.accepted, counts.duplicate, counts.rejected
        return results

    def _save(self, *, is_last: bool) -> None:
        record, cursor = self.record, self._feed.cursor
        if is_last:
            record.outcome, record.finished_at = PullRun.Outcome.SUCCEEDED, timezone.now()
            if cursor:
                record.message = cursor.advance(pages=record.pages, rows_moved=self._movement.is_noticed)
        # A run that was paused past its lease must not put an old state of the source over a newer one.
        self._lease.confirm()
        record.save()
        if is_last:
            imports.finish(self._import_id)

    def _stop(self, outcome: PullRun.Outcome, message: str, retry_at: datetime | None = None) -> None:
        unfinished = PullRun.objects.filter(pk=self.record.pk, outcome=PullRun.Outcome.RUNNING)
        with transaction.atomic():
            if unfinished.update(outcome=outcome, message=message, retry_at=retry_at, finished_at=timezone.now()):
                imports.finish(self._import_id, is_whole=False)
        self.record.refresh_from_db()

    def _log(self) -> None:
        record = self.record
        facts = {"source": record.source, "run": record.pk, "pages": record.pages, **self._counts.to_json()}
        if record.outcome != PullRun.Outcome.SUCCEEDED:
            log.error("pull_failed", error=record.message, **facts)
        elif record.message:
            log.warning("pulled", detail=record.message, **facts)
        else:
            log.info("pulled", **facts)


@contextmanager
def begin(source: str, started_by: str, backfill_from: str | None = None) -> Iterator[Run]:
    """Takes the source's lease, or raises `PullUnderWay`."""
    settings_of(source)  # so that a misspelt name leaves no lease behind
    with leases.hold(f"{pull_status.LEASE_PREFIX}{source}") as lease:
        if lease is None:
            raise PullUnderWay(source)
        feed = Feed(source, backfill_from)
        with transaction.atomic():
            _close_abandoned(source)
            record = PullRun.objects.create(source=source, started_by=started_by, since=feed.since)
            listed = imports.begin(Import.Kind.PULL, source, str(record), started_by)
        with (
            tracing.span(f"pull {source}", source=source, pull=record.pk) as span,
            closing(Run(feed, lease, record, listed.pk)) as run,
        ):
            yield run
            if run.record.outcome == PullRun.Outcome.FAILED:
                span.error = PullError.__name__


def _close_abandoned(source: str) -> None:
    abandoned = PullRun.objects.filter(source=source, outcome=PullRun.Outcome.RUNNING)
    for name in map(str, abandoned):
        for listed in Import.objects.filter(kind=Import.Kind.PULL, name=name):
            imports.finish(listed.pk, is_whole=False)
    abandoned.update(
        outcome=PullRun.Outcome.INTERRUPTED,
        message=pull_status.ABANDONED,
        finished_at=timezone.now(),
    )


def prune_runs(before: datetime) -> int:
    """Deletes the runs that ended before then, and returns how many. Each source's status is left as it is."""
    ended = PullRun.objects.exclude(outcome=PullRun.Outcome.RUNNING)
    latest = ended.values_list("source").annotate(Max("id"), success=Max("id", filter=Q(outcome="succeeded")))
    kept = [run for _, *runs in latest for run in runs if run]
    kept += [run.pk for source, *_ in latest if (run := pull_status.first_failure(source))]
    spent = ended.filter(finished_at__lt=before).exclude(id__in=kept)
    imports.drop_empty(map(str, spent.only("source")))
    return spent.delete()[0]
