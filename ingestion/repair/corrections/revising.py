"""Stores an operator's revisions, through the same transaction as any other."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext, tables
from bunkerflow.contract.events import Channel, content_digest
from bunkerflow.contract.fields import Payload
from bunkerflow.database import blobs, sql
from ingestion.models import Batch, Intervention
from ingestion.pipeline import accept, rejections
from ingestion.pipeline.interventions import raw_digest
from ingestion.pipeline.records import Candidate, Payloads, RawRecord, Ruling
from ingestion.repair.corrections.pasts import Past
from ingestion.values import versions


class Change(NamedTuple):
    past: Past
    payload: Payload | None
    overrules: frozenset[bytes]
    restores: int | None = None
    restates: bool = False
    """It only adds the fields of a document."""

    @property
    def number(self) -> int:
        return self.past.current.number + 1


def corrections(wanted: Iterable[tuple[Past, Payload | None]]) -> list[Change]:
    """Makes changes that stand against the records which their sources last sent.

    Such a record is known by its content and by its bytes, which another alias or setting may come to read otherwise.
    """
    changes, raw_records = [], lru_cache(maxsize=1)(_raw_records)
    for past, payload in wanted:
        overrules = past.overruled_at(past.current.number)
        if (sent := past.sent) and sent == past.standing[0]:
            raws = raw_records(sent.batch_id)
            overrules |= {sent.digest, *(raw_digest(raw) for _, raw in raws[sent.position : sent.position + 1])}
        changes.append(Change(past, payload, overrules))
    return changes


def _raw_records(batch_id: int) -> list[tuple[str, bytes]]:
    packed = Batch.objects.filter(pk=batch_id).values_list("raw_records", flat=True).first()
    return blobs.unpack(packed) if packed else []


def store(changes: Sequence[Change], act: AuditEntry, import_id: int | None = None) -> None:
    """Call it in the transaction that read and locked the pasts. `act` says who and why."""
    if not changes:
        return
    columns = [[each.payload and getattr(each.payload, name) for each in changes] for name in tables.PAYLOADS.names]
    payloads = Payloads(pa.table(list(map(pa.array, columns, tables.PAYLOADS.types)), tables.PAYLOADS))
    origin = f"{'a correction' if changes[0].restores is None else f'the undo of {act.subject}'} by {act.actor}"
    candidates = [
        Candidate(
            RawRecord(each.past.key[0], None, _raw(each, act), origin, each.past.key[1], ruling=_ruling(each)),
            *(each.past.key[1], (), each.payload is not None, content_digest(each.payload), None, payloads, row),
        )
        for row, each in enumerate(changes)
    ]
    accept.accept(candidates, Channel.API, origin, import_id=import_id)
    sql.insert(
        Intervention,
        ["source", "record_id", "revision", "restores", "overrules", "act_id"],
        [(*each.past.key, each.number, each.restores, b"".join(sorted(each.overrules)), act.pk) for each in changes],
    )
    _pass_on_repairs(changes)


def _ruling(change: Change) -> Ruling:
    """A correction keeps the source's version. An undo takes back the version and the time of arrival too."""
    past = change.past
    if change.restores is None:
        return Ruling(versions.from_text(past.current.version), past.current.arrived_at if change.restates else None)
    restored = past.revisions.get(change.restores)
    return Ruling(versions.from_text(restored.version if restored else ""), (restored or past.current).arrived_at)


def _raw(change: Change, act: AuditEntry) -> bytes:
    """Writes the revision's raw input in the form of a push, from which `reconcile` can rebuild its event."""
    source, record_id = change.past.key
    fields: dict[str, Any] = change.payload.to_json() if change.payload else {"status": "cancelled"}
    said = {"sourceSystem": source, "sourceRecordId": record_id, "by": act.actor, "reason": act.reason}
    return jsontext.dumps(said | {"fields": fields})


def _pass_on_repairs(changes: Sequence[Change]) -> None:
    """Lets a repair hold under the new revision, if it held under the one that is corrected or restored."""
    held = {}
    for each in changes:
        current = each.past.current.number
        since = current if each.restores is None else each.restores
        corrected = (n for n in range(since + 1, current + 1) if n in each.past.marks and n - 1 == since)
        held[each.past.key] = each.number, {since, *corrected}
    rejections.pass_on_repairs(held)
