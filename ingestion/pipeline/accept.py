"""The transaction: revisions, raw input, dead letters and outbox messages commit together, or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from django.db import transaction
from django.utils import timezone
from msgspec.structs import astuple

from bunkerflow.contract.events import Channel, Event
from bunkerflow.database import blobs, clock, sql
from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.messaging import dead_letters, outbox, relay
from bunkerflow.messaging.destinations import EVENTS
from ingestion import config
from ingestion.models import Alias, Batch, Revision
from ingestion.monitoring import drift, totals
from ingestion.pipeline import arrivals, receipts, rejections
from ingestion.pipeline.judge import Judge
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import Candidate, Counts, Outcome, RawRecord, Result
from ingestion.pipeline.repeated_ids import RepeatedIds
from ingestion.pipeline.validate import Validator
from ingestion.values import versions
from ingestion.values.text import spelling_key

_REVISION_COLUMNS = [
    *["record_id", "source", "number", "digest", "version"],
    *["occurred_on", "arrived_at", "batch_id", "position"],
]


def ingest(
    records: Sequence[RawRecord],
    channel: Channel,
    origin: str,
    *,
    repeats: RepeatedIds | None = None,
    reread: bool = False,
) -> list[Result]:
    """The whole pipeline. When it returns, every record's outcome is committed and may be acknowledged.

    It raises only if the database fails, and the whole batch may then be sent again.
    """
    with counting_failures(channel, len(records)):
        return accept(candidates(records, repeats), channel, origin, reread=reread)


@contextmanager
def counting_failures(channel: Channel, records: int) -> Iterator[None]:
    try:
        yield
    except DATABASE_AWAY:
        totals.note_failed(channel, records)
        raise


def candidates(records: Iterable[RawRecord], repeats: RepeatedIds | None = None) -> list[Candidate]:
    """Normalizes and validates by the configuration and the aliases now in force. Stores nothing."""
    current = config.current()
    aliases = {
        (field, source, spelling_key(spelling)): value
        for field, source, spelling, value in Alias.objects.values_list("field", "source", "spelling", "value")
    }
    validator = Validator(current.rules, config.port_list(), aliases, timezone.now())
    prepared = prepare(records, current, validator)
    if repeats:
        repeats.flag_repeats(prepared)
    return prepared


def accept(batch: Sequence[Candidate], channel: Channel, origin: str, *, reread: bool = False) -> list[Result]:
    """One result per candidate, in order. To commit a cursor with them, call this inside a transaction.

    In loopback mode the events have landed by the time the outermost transaction has ended.
    """
    if not batch:
        return []
    with transaction.atomic():
        sql.lock("trades", (f"{candidate.record.source}:{candidate.record_id}" for candidate in batch))
        now = clock.now()
        judge = Judge(batch, channel, config.current(), reread)
        times = arrivals.allot(len(batch), now)
        results = list(map(judge.enter, batch, times))

        stored = _store_batch(results, judge, channel, origin, now)
        _store_revisions(stored, judge, channel)
        receipts.store(judge.new_receipts)
        dead_letters.record(
            [
                rejections.failure(result, channel, arrived_at)
                for result, arrived_at in zip(results, times, strict=True)
                if _needs_letter(result)
            ]
        )
        judge.discards.store_sightings()
        rejections.resolve_superseded(judge.revised)
        rejections.withdraw_holds(judge.confirmed)
        totals.add(results, channel)
        if not judge.is_rereading:  # last month's file says nothing of what the source sends now
            drift.observe(batch, channel, origin)
        # A duplicate's original may still be on its way, and its sender too expects to find it.
        transaction.on_commit(partial(relay.deliver_now, EVENTS, batch_id__among=[stored.pk, *judge.earlier_batches]))
    return results


def _store_batch(results: list[Result], judge: Judge, channel: Channel, origin: str, now: datetime) -> Batch:
    counts = Counts().add(results)
    sources = {result.candidate.record.source for result in results}
    became_revisions = (revision.candidate.record for revision in judge.new_revisions)
    return Batch.objects.create(
        source=sources.pop() if len(sources) == 1 else "",
        channel=channel.value,
        origin=origin,
        received_at=now,
        received=len(results),
        accepted=counts.accepted,
        duplicate=counts.duplicate,
        rejected=counts.rejected,
        raw_records=blobs.pack([(record.origin, record.raw) for record in became_revisions]),
    )


def _store_revisions(batch: Batch, judge: Judge, channel: Channel) -> None:
    rows, bodies = [], []
    for position, (candidate, number, version, arrived_at) in enumerate(map(astuple, judge.new_revisions)):
        source, record_id = candidate.key
        event = Event.of(source, record_id, number, candidate.payload, channel, batch.received_at)
        bodies.append(event.encode())
        day, stored_version = event.occurred_at_utc.date(), versions.to_text(version)
        rows.append((record_id, source, number, candidate.digest, stored_version, day, arrived_at, batch.pk, position))
    sql.insert(Revision, _REVISION_COLUMNS, rows)
    raised = [(versions.to_text(version), *revision) for revision, version in judge.raised_versions.items()]
    sql.update(Revision, ["version"], ["source", "record_id", "number"], raised)
    if bodies:
        outbox.enqueue(EVENTS, bodies, batch_id=batch.pk)


def _needs_letter(result: Result) -> bool:
    """A replay or a discarded record has one already. A push with no usable source or id has only its reply."""
    record = result.candidate.record
    return result.outcome is Outcome.REJECTED and bool(record.source) and not (record.replay or result.is_discarded)
