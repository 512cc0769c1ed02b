"""Writes what a batch was judged to mean. `accept` calls these inside its transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from itertools import compress

import pyarrow as pa

from bunkerflow import tracing
from bunkerflow.contract import tables
from bunkerflow.contract.events import Channel
from bunkerflow.database import arrow, blobs, prepared, sql
from bunkerflow.messaging import outbox, relay
from bunkerflow.messaging.destinations import EVENTS
from ingestion.models import Batch, Revision
from ingestion.monitoring import drift, totals
from ingestion.pipeline import arrivals, imports, receipts, rejections, stored
from ingestion.pipeline.batches import Candidates
from ingestion.pipeline.judge import Judge
from ingestion.pipeline.records import COUNTED_AS, Block, Outcome, Result
from ingestion.pipeline.results import Counts, Results
from ingestion.values import versions


def revisions(
    results: Results,
    judge: Judge,
    ticks: Sequence[int],
    channel: Channel,
    origin: str,
    now: datetime,
    import_id: int | None,
) -> relay.Handover | None:
    """Stores the batch with its raw input, its new revisions as one block, and their events."""
    batch, records, counts = results.batch, results.batch.records, Counts().add(results)
    is_new, numbers = [True] * len(batch), [1] * len(batch)
    highest, arrived = batch.versions.copy(), list(ticks)
    for row in (*results.judged, *results.repeated):
        is_new[row] = row in judge.new_revisions
    for row, revision in judge.new_revisions.items():
        numbers[row], highest[row], arrived[row] = (
            revision.number,
            revision.version,
            arrivals.tick_of(revision.arrived_at),
        )

    def new(column: Iterable[object]) -> list:  # type: ignore[type-arg]
        return list(compress(column, is_new))

    are_new = pa.array(is_new, pa.bool_())
    kept = Batch(
        source=records.sources[0] if len(set(records.sources)) == 1 else "",
        channel=channel.value,
        origin=origin,
        received_at=now,
        received=len(batch),
        accepted=counts.accepted,
        duplicate=counts.duplicate,
        rejected=counts.rejected,
        raw_records=blobs.pack(records.raw_input().filter(are_new)),
        import_id=import_id,
    )
    prepared.create(kept)
    raised = [(versions.to_text(version), *revision) for revision, version in judge.raised_versions.items()]
    handover = None
    if counts.accepted:
        payloads = batch.payloads.table if all(is_new) else batch.payloads.table.filter(are_new)
        events = tables.new_events(new(records.sources), new(batch.record_ids), new(numbers), payloads, channel, now)
        columns = {
            "record_id": events["source_record_id"],
            "source": events["source_system"],
            "number": events["revision"],
            "digest": pa.array(new(batch.digests), pa.binary()),
            "version": pa.array(list(map(versions.to_text, new(highest))), tables.TEXT),
            "occurred_on": events["occurred_at_utc"].cast(pa.timestamp("us")).cast(pa.date32()),
            "arrived_at": pa.array(new(arrived), tables.WHOLE_NUMBER).view(tables.TIME),
            "position": pa.arange(0, len(events)),
        }
        arrow.insert(Revision, pa.table(columns), batch_id=kept.pk)
        entry = outbox.enqueue(EVENTS, events, batch_id=kept.pk, traces=tracing.places(is_new))
        handover = relay.Handover(entry.pk, partial(stored.land, events), entry.traces)
    sql.update(Revision, ["version"], ["source", "record_id", "number"], raised)
    return handover


def new_receipts(results: Results, judge: Judge, import_id: int | None) -> None:
    """Notes the rows and the messages that were accepted or found to be duplicates."""
    are_due = [True] * len(results)
    for row, result in results.judged.items():
        are_due[row] = result.outcome is not Outcome.REJECTED and row not in judge.receipted
    receipts.store(results.batch.records, are_due, import_id)


def letters(results: Results, judge: Judge, ticks: Sequence[int], channel: Channel, import_id: int | None) -> None:
    """Keeps the rejected records, and closes the letters that this batch has overtaken."""
    failures = [
        rejections.failure(result, channel, arrivals.time_of(ticks[row]))
        for row, result in results.judged.items()
        if _needs_letter(result)
    ]
    opened = rejections.record(failures, judge.lettered)
    if import_id:
        imports.add_letters(import_id, opened)
    judge.discards.store_times_seen()
    rejections.pass_on_repairs({key: held for key, held in judge.restated.items() if key[1] in judge.lettered})
    lettered = judge.lettered | {failure.record_id for failure in failures}
    rejections.resolve_superseded({key: trade for key, trade in judge.revised.items() if key[1] in lettered})
    rejections.withdraw_holds({key: seen_at for key, seen_at in judge.confirmed.items() if key[1] in lettered})


def counts(results: Results, channel: Channel) -> None:
    """Adds the records to the totals by source and outcome."""
    sources = results.batch.records.sources
    judged = Counter((sources[row], COUNTED_AS[result.outcome]) for row, result in results.judged.items())
    judged.update((sources[row], "duplicate") for row in results.repeated)
    others = Counter(sources) - Counter(map(sources.__getitem__, (*results.judged, *results.repeated)))
    totals.add(judged + Counter({(source, "accepted"): count for source, count in others.items()}), channel)


def field_names(batch: Candidates, channel: Channel, origin: str) -> None:
    """Notes which fields each source sends. A cancellation has few, and a replay old ones, so they do not count."""
    samples: dict[str, list[drift.Sample]] = defaultdict(list)
    for start, piece in batch.records.pieces.items():
        if isinstance(piece, Block):
            rows, fields = range(start, start + len(piece.raws)), dict.fromkeys(piece.columns)
        else:
            rows, fields = range(start, start + 1), {} if piece.replay else piece.fields or {}
        ids = batch.record_ids[rows.start : rows.stop]
        if batch.cancellations or not all(ids):
            ids = [batch.record_ids[row] or batch.digests[row].hex() for row in rows if row not in batch.cancellations]
        if fields and ids:
            samples[piece.source].append((fields, ids))
    drift.observe(samples, channel, origin)


def _needs_letter(result: Result) -> bool:
    """A replay or a discarded record has one already. A push with no usable source or id has only its reply."""
    record = result.candidate.record
    return result.outcome is Outcome.REJECTED and bool(record.source) and not (record.replay or result.is_discarded)
