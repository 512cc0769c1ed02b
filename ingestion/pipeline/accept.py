"""The transaction: revisions, raw input, dead letters and outbox messages commit together, or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from django.db import transaction
from django.utils import timezone

from bunkerflow import tracing
from bunkerflow.contract.events import Channel
from bunkerflow.database import clock, prepared, sql
from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.messaging import relay
from bunkerflow.messaging.destinations import EVENTS
from ingestion import config
from ingestion.models import Alias
from ingestion.monitoring import totals
from ingestion.pipeline import arrivals, declared, imports, interventions, storing
from ingestion.pipeline.batches import Candidates, Records
from ingestion.pipeline.judge import Judge
from ingestion.pipeline.normalize.rules import Aliases, Rulebook
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import Block, Candidate, RawRecord
from ingestion.pipeline.repeated_ids import RepeatedIds
from ingestion.pipeline.results import Results
from ingestion.values.text import spelling_key

_aliases = prepared.Query(lambda: Alias.objects.values_list("field", "source", "spelling", "value"))


def ingest(
    records: Records | Iterable[RawRecord | Block],
    channel: Channel,
    origin: str,
    *,
    repeats: RepeatedIds | None = None,
    reread: bool = False,
) -> Results:
    """Runs the whole pipeline. When it returns, every record's outcome is committed and may be acknowledged.

    It raises only if the database fails, and the whole batch may then be sent again.
    """
    records = records if isinstance(records, Records) else Records(records)
    with counting_failures(channel, len(records)):
        return accept(candidates(records, repeats), channel, origin, reread=reread)


@contextmanager
def counting_failures(channel: Channel, records: int) -> Iterator[None]:
    try:
        yield
    except DATABASE_AWAY:
        totals.note_failed(channel, records)
        raise


def candidates(records: Records | Iterable[RawRecord], repeats: RepeatedIds | None = None) -> Candidates:
    """Normalizes the records by the rules now in force. It stores nothing."""
    batch = prepare(records if isinstance(records, Records) else Records(records), config.current(), rulebook())
    declared.identify(batch, config.current(), rulebook)
    if repeats:
        repeats.flag(batch)
    return batch


def rulebook() -> Rulebook:
    """Reads the rules and the aliases now in force."""
    return Rulebook(config.current().rules, config.port_list(), aliases(), timezone.now())


def aliases() -> Aliases:
    return {(field, source, spelling_key(spelling)): value for field, source, spelling, value in _aliases()}


def accept(
    chosen: Candidates | Sequence[Candidate],
    channel: Channel,
    origin: str,
    *,
    reread: bool = False,
    import_id: int | None = None,
) -> Results:
    """Stores what the candidates mean. To commit a cursor with them, call this inside a transaction.

    In loopback mode the events have landed by the time the outermost transaction has ended.
    """
    batch = Candidates.of(chosen)
    if not batch:
        return Results(batch, {})
    with tracing.span("accept", channel=channel.value, records=len(batch)), transaction.atomic():
        sql.lock("trades", map("{}:{}".format, batch.records.sources, batch.record_ids))
        now = clock.now()
        judge = Judge(batch, channel, config.current(), rulebook, reread)
        ticks = arrivals.allot(len(batch), now)
        results = judge.enter_all(ticks)

        handover = storing.revisions(results, judge, ticks, channel, origin, now, import_id)
        interventions.lapse(judge.agreed)
        declared.remember(batch)
        storing.new_receipts(results, judge, import_id)
        storing.letters(results, judge, ticks, channel, import_id)
        storing.counts(results, channel)
        if import_id:
            imports.count(import_id, results)
        if not judge.is_rereading:  # last month's file says nothing of what the source sends now
            storing.field_names(batch, channel, origin)
        # A duplicate's original may still be on its way, and its sender too expects to find it.
        transaction.on_commit(partial(relay.deliver_now, EVENTS, handover, batch_id__among=judge.earlier_batches))
    return results
