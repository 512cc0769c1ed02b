"""Recognizes, in the records of a source that declares `document`, the trades that it sent before it did."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import blake2b

import msgspec

from bunkerflow.contract.events import content_digest
from bunkerflow.contract.fields import REQUIRED, Payload
from bunkerflow.contract.problems import Problem
from ingestion.config import Config
from ingestion.models import FormerId, Revision
from ingestion.pipeline import stored
from ingestion.pipeline.batches import Candidates, Records
from ingestion.pipeline.columns import attempt
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.prepare import contract_values, prepare
from ingestion.pipeline.records import Candidate, RawRecord, TradeKey
from ingestion.pipeline.revise import Place
from ingestion.values.text import is_blank

_REQUIRED_COLUMNS = [field.column for field in REQUIRED]
_SAME_TRADE = ("vessel_imo", "product", "traded_at_utc")
_NEEDS_ID = Problem(
    "sourceRecordId",
    "required",
    "A source that declares document needs sourceRecordId, or an id setting: one reference may have many records.",
)


def read_as_plain(records: Iterable[RawRecord], config: Config, rulebook: Rulebook) -> Candidates:
    """Reads records as if their sources declared no document. Their ids play no part."""
    plain = Config.model_construct(sources={name: source.undeclared for name, source in config.documents.items()})
    return prepare(Records(msgspec.structs.replace(each, record_id="1") for each in records), plain, rulebook)


def plain_digests(candidates: Sequence[Candidate], config: Config, rulebook: Rulebook) -> dict[int, set[bytes]]:
    """By row, the digests under which each record may have been stored before its source declared `document`."""
    found = {}
    for candidate, as_plain in zip(
        candidates, read_as_plain((each.record for each in candidates), config, rulebook), strict=True
    ):
        found[candidate.row] = {as_plain.digest} if as_plain.is_live else set()
        if candidate.is_live:
            found[candidate.row].add(plain_digest(candidate))
    return found


def plain_digest(candidate: Candidate) -> bytes:
    """Gives the digest of a live record without the fields of documents."""
    return content_digest(Payload(*map(candidate.value, _REQUIRED_COLUMNS)))


def stored_plain_digests(places: Mapping[TradeKey, Place]) -> dict[TradeKey, bytes]:
    return {key: content_digest(Payload(*row)) for key, row in stored.values(places, _REQUIRED_COLUMNS).items()}


def identify(batch: Candidates, config: Config, rulebook: Callable[[], Rulebook]) -> None:
    """Gives the records of trades that are stored under their reference that id, whatever their own now is.

    A record without an id of its own is rejected, unless it is such a trade's.
    """
    for source in config.documents.keys() & batch.records.sources:
        rows = [row for row, each in enumerate(batch.records.sources) if each == source]
        ids = {batch.record_ids[row] for row in rows}
        former = dict(FormerId.objects.filter(source=source, own_id__among=ids).values_list("own_id", "record_id"))
        references = {row: _reference(batch, row, config) for row in rows}
        firsts = Revision.objects.filter(source=source, record_id__among={*ids, *references.values()}, number=1)
        known = {id: Place(1, *place) for id, *place in firsts.values_list("record_id", "batch_id", "position")}

        free = {references[row] for row in rows if batch.record_ids[row] not in known} & known.keys() - ids
        free -= set(FormerId.objects.filter(source=source, record_id__among=free).values_list("record_id", flat=True))
        taken = known.keys() | former.keys()
        new = (batch[row] for row in rows if references[row] in free and batch.record_ids[row] not in taken)
        claimants = [each for each in new if each.record_id and not each.record.record_id] if free else []
        claims = (
            _claims(claimants, references, {(source, id): known[id] for id in free}, config, rulebook())
            if claimants
            else {}
        )
        for row in rows:
            own_id = batch.record_ids[row]
            if own_id in claims:
                batch.own_ids[row] = own_id
            batch.record_ids[row] = claims.get(own_id) or former.get(own_id, own_id)
            if row in batch.unnamed and own_id not in known:
                _reject(batch, row)


def remember(batch: Candidates) -> None:
    """Keeps what `identify` has found, so that it holds when the records change. Call it in the batch's transaction."""
    if batch.own_ids:
        found = {(batch.records.sources[row], own, batch.record_ids[row]) for row, own in batch.own_ids.items()}
        rows = [FormerId(source=source, own_id=own, record_id=id) for source, own, id in sorted(found)]
        FormerId.objects.bulk_create(rows, ignore_conflicts=True)


def _reference(batch: Candidates, row: int, config: Config) -> str:
    if row not in batch.problems and row not in batch.cancellations:
        return batch.payloads.value(row, "trade_reference") or ""
    record = batch.records[row]
    written = contract_values(record, config.source(record.source, record.dialect)).get("tradeReference")
    return written.strip() if isinstance(written, str) and not is_blank(written) and written.isprintable() else ""


def _claims(
    candidates: Sequence[Candidate],
    references: Mapping[int, str],
    firsts: Mapping[TradeKey, Place],
    config: Config,
    rulebook: Rulebook,
) -> dict[str, str]:
    """By a record's own id, the id of its trade: one that it once said exactly, or else that it merely changes."""
    source = candidates[0].record.source
    old = {id: said for (_, id), (kind, *said) in stored.values(firsts, ["document", *_SAME_TRADE]).items() if not kind}
    plain = plain_digests(candidates, config, rulebook)
    revisions = Revision.objects.filter(source=source, record_id__among=old.keys())
    numbers = {(id, bytes(digest)): n for id, digest, n in revisions.values_list("record_id", "digest", "number")}

    def likeness(each: Candidate) -> float:
        id = references[each.row]
        if latest := max((numbers.get((id, digest), 0) for digest in plain[each.row]), default=0):
            return latest
        if id not in old or each.problems:
            return 0
        if not each.is_live:
            return 0.25 if _names_the_fuel(each, old[id], config, rulebook) else 0
        is_charge = each.value("quantity_mt") is None or (each.value("amount_usd") or 0) < 0
        return 0.5 if not is_charge and list(map(each.value, _SAME_TRADE)) == old[id] else 0

    claims: dict[str, str] = {}
    taken: set[str] = set()
    for each in sorted(filter(likeness, candidates), key=likeness, reverse=True):
        if each.record_id not in claims and references[each.row] not in taken:
            claims[each.record_id] = references[each.row]
            taken.add(references[each.row])
    return claims


def _names_the_fuel(cancellation: Candidate, said: Collection[object], config: Config, rulebook: Rulebook) -> bool:
    """Whether a cancellation is not that of another line, for another grade, under the same reference."""
    record = cancellation.record
    written = contract_values(record, config.source(record.source, record.dialect)).get("product")
    return written is None or attempt("product", rulebook.grade, record.source, written) in said


def _reject(batch: Candidates, row: int) -> None:
    batch.problems[row] = [*batch.problems.get(row, ()), _NEEDS_ID]
    batch.record_ids[row], batch.digests[row] = "", blake2b(batch.records.raw(row), digest_size=16).digest()
