"""Reads the stored input of a source's current trades again, for the fields that only documents have."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple, get_args

import msgspec
from django.db.models import Exists, OuterRef, QuerySet

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel, content_digest
from bunkerflow.contract.fields import REQUIRED, Payload, as_text
from bunkerflow.database import blobs
from ingestion import config
from ingestion.config.source import Source
from ingestion.models import Batch, Revision
from ingestion.pipeline import accept, declared, revise, stored
from ingestion.pipeline.mappings import Mappings
from ingestion.pipeline.records import Candidate, Outcome, RawRecord
from ingestion.pipeline.revise import Place
from ingestion.values import date_cells
from ingestion.values.dialect import DateOrder, DecimalMark, Dialect

_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_PRUNED = "its input is no longer kept"
_DIFFERENT = "its input now reads as another trade, or in several ways"
_MOST_NAMED = 20


class _Stored(NamedTuple):
    record: RawRecord
    payload: Payload
    plain_digest: bytes


@dataclass
class Report:
    amended: int = 0
    unchanged: int = 0
    left: Counter[str] = field(default_factory=Counter)
    """The trades that could not be read again, by the reason. They stay as they are."""
    examples: list[str] = field(default_factory=list)

    def leave(self, record_id: str, reason: str, detail: str = "") -> None:
        self.left[reason] += 1
        if len(self.examples) < _MOST_NAMED:
            self.examples.append(f"{record_id}: {detail or reason}")

    def to_json(self) -> dict[str, Any]:
        return {
            "amended": self.amended,
            "unchanged": self.unchanged,
            "left": self.left.total(),
            "examples": self.examples,
        }


def reread(source_name: str) -> Report:
    """Amends a trade only if its input still says what the trade says. It may be stopped and run again."""
    report, current = Report(), _current(source_name)
    for batch_id in sorted(set(current.values_list("batch_id", flat=True))):
        batch = Batch.objects.get(pk=batch_id)
        chosen = _readings(batch, list(current.filter(batch_id=batch_id)), _source_of(batch, source_name), report)
        for same_reading in chosen:
            for result in accept.accept(same_reading, Channel(batch.channel), "reread", reread=True):
                if result.outcome is Outcome.AMENDED:
                    report.amended += 1
                else:
                    report.leave(result.candidate.record_id, "it was changed meanwhile")
    return report


def _source_of(batch: Batch, name: str) -> Source:
    """A batch from a file is read by the mapping for its columns, if it has had one."""
    plain = config.current().source(name)
    if batch.channel != Channel.FILE or not batch.raw_records:
        return plain
    fields = _fields(blobs.unpack(batch.raw_records)[0][1], batch, plain)
    return Mappings(with_retired=True).source(name, batch.channel, fields) if fields else plain


def _current(source: str) -> QuerySet[Revision]:
    later = Revision.objects.filter(source=source, record_id=OuterRef("record_id"), number__gt=OuterRef("number"))
    return Revision.objects.filter(~Exists(later), source=source).exclude(digest=revise.CANCELLED)


def _readings(batch: Batch, revisions: list[Revision], source: Source, report: Report) -> list[list[Candidate]]:
    """Gives the candidates that change their trades, in lists that were each read together."""
    waiting, problems = _stored(batch, revisions, source, report), dict[str, str]()
    chosen = defaultdict(list)
    # Neither an operator's corrections nor an import's options were kept, so each is tried, and judged by its result.
    for is_mended, dialects in product((False, True), ([source.dialect], list(_other_dialects(source.dialect)))):
        if is_mended:  # whoever mended a document may have set its own fields too, and that stands
            report.unchanged += len([waiting.pop(id) for id in list(waiting) if waiting[id].payload.document])
        records = [
            _as_mended(each.record, each.payload, source) if is_mended else each.record for each in waiting.values()
        ]
        for id, readings in _fitting(records, dialects, waiting, problems).items():
            if content_digest(waiting[id].payload) in readings:
                report.unchanged += 1
            elif len(readings) == 1:
                (only,) = readings.values()
                chosen[only.payloads].append(msgspec.structs.replace(only, version=None))
            else:
                continue
            del waiting[id]
    for id in waiting:
        report.leave(id, "it is not a valid document" if id in problems else _DIFFERENT, problems.get(id, ""))
    return list(chosen.values())


def _stored(batch: Batch, revisions: list[Revision], source: Source, report: Report) -> dict[str, _Stored]:
    """By record id. It reports the trades of which too little is left."""
    raws = blobs.unpack(batch.raw_records) if batch.raw_records else []
    places = {
        (str(each.source), str(each.record_id)): Place(each.number, batch.pk, each.position) for each in revisions
    }
    rows, found = stored.values(places, Payload.__struct_fields__), {}
    for (name, id), place in places.items():
        origin, raw = raws[place.position] if raws else ("", b"")
        if (name, id) in rows and (fields := _fields(raw, batch, source)):
            row = rows[name, id]
            plain = content_digest(Payload(*row[: len(REQUIRED)]))
            found[id] = _Stored(RawRecord(name, fields, raw, origin, id), Payload(*row), plain)
        else:
            report.leave(id, _PRUNED)
    return found


def _fitting(
    records: list[RawRecord], dialects: list[Dialect], trades: dict[str, _Stored], problems: dict[str, str]
) -> dict[str, dict[bytes, Candidate]]:
    """By record id and digest, the readings that say what their trades say. It notes why others failed."""
    fitting: dict[str, dict[bytes, Candidate]] = defaultdict(dict)
    for dialect in dialects if records else ():
        read = list(accept.candidates(msgspec.structs.replace(each, dialect=dialect) for each in records))
        as_plain = declared.plain_digests(read, config.current(), accept.rulebook())
        for each in read:
            if each.problems:
                problems.setdefault(each.record_id, each.problems[0].message)
            elif each.is_live and trades[each.record_id].plain_digest in as_plain[each.row]:
                fitting[each.record_id].setdefault(each.digest, each)
    return fitting


def _fields(raw: bytes, batch: Batch, source: Source) -> dict[str, Any] | None:
    with suppress(jsontext.JsonError):
        if isinstance(record := jsontext.parse(raw).value, dict):
            # The envelope of a push, or an event that was taken back from the lake.
            inner = (
                next(filter(None, map(record.get, ("fields", "payload"))), None) if "sourceSystem" in record else None
            )
            fields: dict[str, Any] = dict(inner) if isinstance(inner, dict) else record
            for target, name in source.field_map.plan(tuple(fields)) if batch.channel == Channel.FILE else ():
                if target in ("tradedAtUtc", "deliveryDate") and isinstance(fields[name], str):
                    fields[name] = date_cells.restored(_DAY_ZERO, fields[name])
            return fields
    return None


def _other_dialects(own: Dialect) -> Iterator[Dialect]:
    for mark, order in product(get_args(DecimalMark), get_args(DateOrder)):
        yield msgspec.structs.replace(own, decimal=own.decimal or mark, date_order=own.date_order or order)


def _as_mended(record: RawRecord, payload: Payload, source: Source) -> RawRecord:
    """Puts the trade's own values in place of the record's. Amounts stay, if anything in the record converts them."""
    fields = record.fields or {}
    converts = {"unit", "currency"} & (source.field_map.values(fields).keys() | source.defaults.keys())
    kept = {
        each.name: jsontext.Number(value) if each.step else as_text(each, value)
        for each in REQUIRED
        if each.is_read and (value := getattr(payload, each.column)) is not None and not (each.step and converts)
    }
    replaced = {name for target, name in source.field_map.plan(tuple(fields)) if target in kept}
    return msgspec.structs.replace(record, fields={k: v for k, v in fields.items() if k not in replaced} | kept)
