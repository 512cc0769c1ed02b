"""The part of the pipeline that needs no transaction: from raw records to candidates."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import content_digest
from bunkerflow.contract.problems import Problem
from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.pipeline.normalize import Draft, normalize
from ingestion.pipeline.records import Candidate, RawRecord
from ingestion.pipeline.validate import Validator
from ingestion.values import identity
from ingestion.values.codes import BadValue
from ingestion.values.names import Mapped

MAX_RECORD_BYTES = 256 * 1024
_CANCELLED = content_digest(None)


def raw_record(source: str, document: jsontext.Document, origin: str, **known: Any) -> RawRecord:
    """The record in a parsed JSON value, which may be anything."""
    if document.flaw:
        return RawRecord(source, None, document.raw, origin, problems=[document.flaw], **known)
    if not isinstance(document.value, dict):
        problem = Problem("", "invalid_record", "A record must be a JSON object.")
        return RawRecord(source, None, document.raw, origin, problems=[problem], **known)
    return RawRecord(source, document.value, document.raw, origin, **known)


def parse_record(source: str, raw: bytes, origin: str, **known: Any) -> RawRecord:
    """The record in some bytes that should be one JSON object, and may be anything."""
    if problem := size_problem(raw):
        return RawRecord(source, None, raw, origin, problems=[problem], **known)
    try:
        return raw_record(source, jsontext.parse(raw), origin, **known)
    except jsontext.JsonError as error:
        return RawRecord(source, None, raw, origin, problems=[error.problem], **known)


def size_problem(raw: bytes) -> Problem | None:
    if len(raw) <= MAX_RECORD_BYTES:
        return None
    return Problem("", "record_too_large", f"The record has {len(raw):,} bytes; the limit is 256 KiB.")


def prepare(records: Iterable[RawRecord], config: Config, validator: Validator) -> list[Candidate]:
    """Never raises because of what a record holds."""
    return [_candidate(record, config.source(record.source), validator) for record in records]


def contract_values(record: RawRecord, source: Source) -> dict[str, Any]:
    """By contract field, the value that will be read."""
    return source.defaults | _mapped(record, source).values


def _mapped(record: RawRecord, source: Source) -> Mapped:
    fields, field_map = record.fields or {}, source.field_map
    if not (record.replay and (patch := record.replay.patch)):
        return field_map.sort(fields)
    # A patch wins under any of a field's names, also where the record used a name that ranks higher.
    # Under the contract's name it replaces only the value, and not what the record's name said of its measure.
    sent, both, patched = field_map.sort(fields), field_map.sort(fields | patch), field_map.sort(patch)
    values = sent.values | both.values | patched.values
    for target in sent.values.keys() - both.values.keys():
        if sent.names[target] in patch:
            del values[target]
    replaced = {(name,) for name in sent.names.values()}
    unused = [(place, value) for place, value in both.unused if place not in replaced]
    renamed = {target: name for target, name in patched.names.items() if name != target}
    return Mapped(values, both.names | sent.names | renamed, sent.doubled, unused)


def _candidate(record: RawRecord, source: Source, validator: Validator) -> Candidate:
    if record.fields is None:
        return Candidate(record, record.record_id or "", record.problems, digest=_raw_digest(record))
    mapped = _mapped(record, source)
    draft = normalize(mapped, source, record.dialect or source.dialect)
    payload = None if draft.is_cancellation else validator.validate(draft, record.source)
    version, problems = draft.version, draft.problems
    record_id = _record_id(record, source.defaults | mapped.values, source, draft)
    if too_large := size_problem(record.raw):
        problems.append(too_large)
    if problems:
        return Candidate(record, record_id, problems, digest=_raw_digest(record), version=version)
    digest = content_digest(payload) if payload else _CANCELLED
    return Candidate(record, record_id, (), payload, digest, version)


def _record_id(record: RawRecord, values: dict[str, Any], source: Source, draft: Draft) -> str:
    field = "sourceRecordId" if record.record_id or source.id or "sourceRecordId" in values else "tradeReference"
    try:
        if source.id and not record.record_id:
            return identity.composite_id(source.id, [values.get(part) for part in source.field_map.id_targets])
        record_id = identity.record_id(record.record_id or values.get(field))
        # An operator must be able to cancel a trade that is stored under an id such as NULL.
        return record_id if draft.is_cancellation and record.replay else identity.reference(record_id)
    except BadValue as error:
        if all(problem.field != field for problem in draft.problems):
            draft.problems.append(error.of(field))
        return record.record_id or ""


def _raw_digest(record: RawRecord) -> bytes:
    return blake2b(record.raw, digest_size=16).digest()
