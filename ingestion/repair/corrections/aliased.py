"""Finds the trades that passed through an alias, and corrects them.

Nothing is noted as a record is read, which would slow every import. The stored raw input is searched instead.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, NamedTuple

from django.db import transaction
from msgspec.structs import replace

from bunkerflow.audit import trail
from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext
from bunkerflow.contract.events import content_digest
from bunkerflow.contract.fields import Payload
from bunkerflow.database import blobs, portions
from ingestion import config
from ingestion.models import Alias, Batch, Import, Mapping, Revision
from ingestion.pipeline import accept, imports
from ingestion.pipeline.mappings import Mappings
from ingestion.pipeline.records import TradeKey
from ingestion.repair import aliases
from ingestion.repair.corrections import pasts, revising
from ingestion.repair.corrections.pasts import Past
from ingestion.repair.corrections.refusals import Refused
from ingestion.repair.corrections.revising import Change
from ingestion.values.codes import BadValue
from ingestion.values.text import spelling_key

MOST_LISTED = 1000
_RECORDS_PER_READ = 2000


class Meaning(NamedTuple):
    field: str
    spelling: str
    value: str
    source: str


@dataclass
class Passed:
    """Live trades that still have the value which an alias gave them."""

    count: int = 0
    trades: list[dict[str, Any]] = field(default_factory=list)
    import_id: int | None = None

    def add(self, key: TradeKey, value: str) -> None:
        self.count += 1
        if self.count <= MOST_LISTED:
            self.trades.append({"sourceSystem": key[0], "sourceRecordId": key[1], "value": value})

    def to_json(self) -> dict[str, Any]:
        return {"tradeCount": self.count, "trades": self.trades}


def meanings(alias_id: int) -> list[Meaning]:
    """Gives all that an alias has meant, the latest first, also once it is removed. Raises `Refused`."""
    acts = AuditEntry.objects.filter(subject=f"alias {alias_id}", action__in=["change", "delete"]).order_by("-id")
    states = [aliases.to_json(each) for each in Alias.objects.filter(pk=alias_id)]
    states += [jsontext.loads(before.encode()) for before in acts.values_list("before", flat=True)]
    if not states:
        raise Refused("not_found", f"There has never been an alias {alias_id}.")
    return list(dict.fromkeys(Meaning(s["field"], s["spelling"], s["value"], s["sourceSystem"]) for s in states))


def passed_through(alias_id: int, sources: Collection[str] = ()) -> Passed:
    """Searches the given sources, or all."""
    passed = Passed()
    for meaning in meanings(alias_id):
        for places in _spelled(meaning):
            for past, _ in _resting_on(meaning, places, lock=False):
                if not sources or past.key[0] in sources:
                    passed.add(past.key, meaning.value)
    return passed


def correct(alias_id: int, value: str | None, *, by: str, reason: str, dry_run: bool = False) -> Passed:
    """Gives the trades this port or grade, or cancels them for None. It is a repair, and can be undone as one."""
    known, corrected, act = meanings(alias_id), Passed(), None
    try:
        value = value and aliases.meaning(known[0].field, value, "")
    except BadValue as error:
        raise Refused.because_of([error.of("value")]) from None
    # An alias that was turned to another field left the first one's trades no value to take.
    for meaning in (each for each in known if each.value != value and (not value or each.field == known[0].field)):
        for places in _spelled(meaning):
            with transaction.atomic():
                changes = _changes(_resting_on(meaning, places, lock=not dry_run), meaning.field, value)
                if changes and not dry_run:
                    if act is None:
                        name = f"trades of the alias for {meaning.spelling}"
                        source = meaning.source if len({each.source for each in known}) == 1 else ""
                        corrected.import_id = imports.begin(Import.Kind.REPAIR, source, name, by).pk
                        after = {"value": value, "import": corrected.import_id}
                        act = trail.record(by, "correct", f"alias {alias_id}", after=after, reason=reason)
                    revising.store(changes, act, corrected.import_id)
            for change in changes:
                corrected.add(change.past.key, meaning.value)
    if corrected.import_id:
        imports.finish(corrected.import_id)
    return corrected


def _changes(trades: Sequence[tuple[Past, Payload]], name: str, value: str | None) -> list[Change]:
    """An earlier correction of another field must also stand against the record as the right alias reads it."""
    changes = revising.corrections((past, replace(old, **{name: value}) if value else None) for past, old in trades)
    sent = pasts.payloads((past.key, past.sent) for past, _ in trades if value and past.marks and past.sent)
    reread = {key: {content_digest(replace(payload, **{name: value}))} for key, payload in sent.items()}
    return [each._replace(overrules=each.overrules.union(reread.get(each.past.key, ()))) for each in changes]


def _spelled(meaning: Meaning) -> Iterator[dict[TradeKey, set[int]]]:
    """Yields, some batches at a time, the revisions whose raw input has the spelling in the alias's field."""
    wanted = spelling_key(meaning.spelling)
    own_alias = {source for name, source, key in accept.aliases() if (name, key) == (meaning.field, wanted) and source}
    batches = Batch.objects.filter(accepted__gt=0, **({"source__in": [meaning.source, ""]} if meaning.source else {}))
    mappings, current = Mappings(with_retired=True), config.current()
    mapped = starmap(current.mapped, Mapping.objects.values_list("source", "settings"))
    defaults = [each.defaults.get(meaning.field, "") for each in (*current.sources.values(), *mapped)]
    is_default = wanted in map(spelling_key, defaults)
    for ids in portions.all_ids(batches, "accepted", total=_RECORDS_PER_READ, rows=_RECORDS_PER_READ):
        suspects = {
            (batch_id, position): (raw, channel)
            for batch_id, channel, packed in Batch.objects.filter(id__among=ids).values_list(
                "id", "channel", "raw_records"
            )
            for position, (_, raw) in enumerate(blobs.unpack(packed) if packed else ())
            if is_default or b"\\" in raw or wanted in spelling_key(raw.decode(errors="replace"))
        }
        revisions = Revision.objects.filter(batch__id__among={batch_id for batch_id, _ in suspects})
        places: dict[TradeKey, set[int]] = {}
        for batch_id, position, source, record_id, number in revisions.values_list(
            "batch_id", "position", "source", "record_id", "number"
        ):
            applies = source == meaning.source if meaning.source else source not in own_alias
            suspect = applies and suspects.get((batch_id, position))
            if suspect and _sent(*suspect, source, meaning.field, mappings) == wanted:
                places.setdefault((source, record_id), set()).add(number)
        if places:
            yield places


def _sent(raw: bytes, channel: str, source: str, name: str, mappings: Mappings) -> str:
    """Gives the key of what a record, bare or in the envelope of a push, has in a field."""
    with suppress(jsontext.JsonError):
        if isinstance(record := jsontext.parse(raw).value, dict):
            settings = mappings.source(source, channel, record)
            is_envelope = "sourceSystem" in record and isinstance(record.get("fields"), dict)
            values = settings.defaults | settings.field_map.values(record["fields"] if is_envelope else record)
            return spelling_key(str(values.get(name, "")))
    return ""


def _resting_on(meaning: Meaning, places: dict[TradeKey, set[int]], *, lock: bool) -> Sequence[tuple[Past, Payload]]:
    """Keeps the trades whose source last sent one of these revisions, and which still have the alias's value."""
    found = [past for past in pasts.read(places, lock=lock) if (sent := past.sent) and sent.number in places[past.key]]
    payloads = pasts.payloads((past.key, past.current) for past in found)
    return [
        (past, payload)
        for past in found
        if (payload := payloads.get(past.key)) and getattr(payload, meaning.field) == meaning.value
    ]
