"""Reads the stored input of a source's current trades again, for the fields that only documents have."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any, NamedTuple, get_args

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from bunkerflow.audit import trail
from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel, content_digest
from bunkerflow.contract.fields import BY_NAME, REQUIRED, Payload, as_text
from ingestion import config
from ingestion.config.source import Source
from ingestion.models import Batch, Intervention, Revision
from ingestion.pipeline import accept, declared, revise, stored
from ingestion.pipeline.records import Candidate, Outcome, RawRecord, TradeKey
from ingestion.pipeline.revise import Place
from ingestion.repair.corrections import pasts, revising
from ingestion.repair.corrections.pasts import Past
from ingestion.repair.corrections.patching import Patch
from ingestion.repair.corrections.refusals import Refused
from ingestion.repair.corrections.revising import Change
from ingestion.repair.stored_input import StoredInput
from ingestion.values.dialect import DateOrder, DecimalMark, Dialect

_INVALID = "it is not a valid document"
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
    is_an_operators = Exists(
        Intervention.objects.filter(source=source_name, record_id=OuterRef("record_id"), revision=OuterRef("number"))
    )
    for batch_id in sorted(set(current.values_list("batch_id", flat=True))):
        batch, of_the_batch = Batch.objects.get(pk=batch_id), current.filter(batch_id=batch_id)
        rows = of_the_batch.filter(~is_an_operators).values_list("record_id", "number", "position")
        places = {(source_name, id): Place(number, batch_id, position) for id, number, position in rows}
        for same_reading in _readings(batch, source_name, places, report):
            for result in accept.accept(same_reading, Channel(batch.channel), "reread", reread=True):
                if result.outcome is Outcome.AMENDED:
                    report.amended += 1
                else:
                    report.leave(result.candidate.record_id, "it was changed meanwhile")
        if revised := list(of_the_batch.filter(is_an_operators).values_list("source", "record_id")):
            _reread_revised(source_name, revised, report)
    return report


@transaction.atomic
def _reread_revised(source_name: str, trades: list[TradeKey], report: Report) -> None:
    """For trades that an operator has corrected or restored, reads the source's last input, and corrects that alike."""
    found = {past.key: past for past in pasts.read(trades, lock=True)}
    now = pasts.payloads((key, past.current) for key, past in found.items())
    sent = {key: entry for key, past in found.items() if (entry := past.sent_live)}
    then = pasts.payloads(sent.items())
    by_batch: dict[int, dict[TradeKey, Place]] = defaultdict(dict)
    for key in trades:
        if key in now and now[key].document:
            report.unchanged += 1
        elif key in now and key in then:
            by_batch[sent[key].batch_id][key] = Place(sent[key].number, sent[key].batch_id, sent[key].position)
        else:
            report.leave(key[1], _PRUNED)
    changes = []
    for batch_id, places in by_batch.items():
        for each in chain.from_iterable(_readings(Batch.objects.get(pk=batch_id), source_name, places, report)):
            try:
                changes.append(_corrected_alike(found[each.key], each, then[each.key], now[each.key]))
            except Refused as refusal:
                report.leave(each.record_id, _INVALID, str(refusal))
    if changes:
        reason = "Its source has declared its kind of document. What an operator had changed stands."
        revising.store(changes, trail.record(trail.COMMAND_LINE, "reread", f"source {source_name}", reason=reason))
        report.amended += len(changes)


def _corrected_alike(past: Past, document: Candidate, then: Payload, now: Payload) -> Change:
    """Makes the changes in the document that an operator made in its trade. They stand against its record as before."""
    assert document.payload
    old, new = _values(then), _values(now)
    changed = {name: new[name] for name in new if new[name] != old[name]}
    payload = Patch(past.key, document.payload, changed, None).applied(Dialect())
    if (
        "priceUsdPerMt" in changed
        and payload
        and payload.amount_usd
        and payload.amount_usd == document.payload.amount_usd
    ):
        message = "Its price was corrected, perhaps by a rate that holds for its amount too. Correct its amountUsd."
        raise Refused("required", message)
    overrules, plain = past.overruled_at(past.current.number), content_digest(then)
    return Change(
        past, payload, overrules - {plain} | {document.digest} if plain in overrules else overrules, restates=True
    )


def _current(source: str) -> QuerySet[Revision]:
    later = Revision.objects.filter(source=source, record_id=OuterRef("record_id"), number__gt=OuterRef("number"))
    return Revision.objects.filter(~Exists(later), source=source).exclude(digest=revise.CANCELLED)


def _readings(batch: Batch, name: str, places: dict[TradeKey, Place], report: Report) -> list[list[Candidate]]:
    """Gives the candidates that change their trades, in lists that were each read together."""
    kept = StoredInput(batch, name)
    source, waiting, problems = kept.source, _stored(kept, places, report), dict[str, str]()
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
        report.leave(id, _INVALID if id in problems else _DIFFERENT, problems.get(id, ""))
    return list(chosen.values())


def _stored(kept: StoredInput, places: dict[TradeKey, Place], report: Report) -> dict[str, _Stored]:
    """By record id. It reports the trades of which too little is left."""
    rows, found = stored.values(places, Payload.__struct_fields__), {}
    for (name, id), place in places.items():
        if (row := rows.get((name, id))) and (record := kept.record(id, place.position)):
            found[id] = _Stored(record, Payload(*row), content_digest(Payload(*row[: len(REQUIRED)])))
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


def _other_dialects(own: Dialect) -> Iterator[Dialect]:
    for mark, order in product(get_args(DecimalMark), get_args(DateOrder)):
        yield msgspec.structs.replace(own, decimal=own.decimal or mark, date_order=own.date_order or order)


def _as_mended(record: RawRecord, payload: Payload, source: Source) -> RawRecord:
    """Puts the trade's own values in place of the record's. Amounts stay, if anything in the record converts them."""
    fields = record.fields or {}
    written = source.defaults | source.field_map.values(fields)
    converts = {"unit", "currency"} & written.keys()
    kept = {name: value for name, value in _values(payload).items() if not (BY_NAME[name].step and converts)}
    if str(written.get("counterparty")).strip() == payload.counterparty:  # on a sale, the customer takes its place
        del kept["counterparty"]
    replaced = {name for target, name in source.field_map.plan(tuple(fields)) if target in kept}
    return msgspec.structs.replace(record, fields={k: v for k, v in fields.items() if k not in replaced} | kept)


def _values(payload: Payload) -> dict[str, str]:
    """Gives what every trade has, as a record would send it."""
    return {
        each.name: jsontext.Number(value) if each.step else as_text(each, value)
        for each in REQUIRED
        if each.is_read and (value := getattr(payload, each.column)) is not None
    }
