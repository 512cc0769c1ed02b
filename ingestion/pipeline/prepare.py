"""The part of the pipeline that needs no transaction: from raw records to candidates."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Payload, content_digest
from bunkerflow.contract.problems import Problem
from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.pipeline import identity
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.normalize import normalize
from ingestion.pipeline.records import Candidate, RawRecord
from ingestion.pipeline.shortcut import Shortcut
from ingestion.pipeline.validate import Validator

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
    shortcut = Shortcut(validator)
    return [_candidate(record, config.source(record.source), validator, shortcut) for record in records]


def contract_values(record: RawRecord, source: Source) -> dict[str, Any]:
    """By contract field, the value that will be read."""
    fields = record.fields or {}
    if record.replay and (patch := record.replay.patch):
        # A patch wins under any of a field's names, also where the record used a name that ranks higher.
        values = source.field_map.values(fields | patch) | source.field_map.values(patch)
    else:
        values = source.field_map.values(fields)
    return source.defaults | values if source.defaults else values


def _candidate(record: RawRecord, source: Source, validator: Validator, shortcut: Shortcut) -> Candidate:
    if record.fields is None:
        return Candidate(record, record.record_id or "", record.problems, digest=_raw_digest(record))
    values, dialect = contract_values(record, source), record.dialect or source.dialect
    payload: Payload | None
    problems: list[Problem]
    warnings: list[Problem]
    if sound := shortcut.take(record.source, values, dialect):
        (payload, version), problems, warnings = sound, [], []
    else:
        draft = normalize(values, source, dialect)
        payload = None if draft.is_cancellation else validator.validate(draft, record.source)
        version, problems, warnings = draft.version, draft.problems, draft.warnings
        if payload:
            shortcut.learn(record.source, values, draft, payload)
    record_id = record.record_id or _record_id(values, source, problems)
    if too_large := size_problem(record.raw):
        problems.append(too_large)
    if problems:
        return Candidate(record, record_id, problems, digest=_raw_digest(record), version=version)
    digest = content_digest(payload) if payload else _CANCELLED
    return Candidate(record, record_id, (), warnings, payload, digest, version)


def _record_id(values: dict[str, Any], source: Source, problems: list[Problem]) -> str:
    field = "sourceRecordId" if source.id or "sourceRecordId" in values else "tradeReference"
    try:
        if source.id:
            return identity.composite_id(source.id, [values.get(part) for part in source.field_map.id_targets])
        return identity.record_id(values.get(field))
    except BadValue as error:
        if all(problem.field != field for problem in problems):
            problems.append(error.of(field))
        return ""


def _raw_digest(record: RawRecord) -> bytes:
    return blake2b(record.raw, digest_size=16).digest()
