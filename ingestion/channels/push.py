"""Records that a sender posts, each in an envelope that names its source and id."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from bunkerflow import tracing
from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.contract.problems import Problem
from bunkerflow.database.group_commit import GroupCommit
from bunkerflow.web import unknown_names
from bunkerflow.web.envelope import ApiError, invalid_request
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.records import RawRecord, Result, size_problem
from ingestion.values import identity
from ingestion.values.codes import BadValue

MAX_BATCH = 500
_ENVELOPE = ("sourceSystem", "sourceRecordId", "fields")


def _ingest(pushed: list[tuple[RawRecord, tracing.Place]]) -> list[Result]:
    records, traces = zip(*pushed, strict=True)
    requests = dict.fromkeys(record.origin.partition(",")[0] for record in records)
    with tracing.span("ingest", traces):
        return list(ingest(records, Channel.API, ", ".join(requests)))


_group_commit = GroupCommit(_ingest)


def submit(records: Sequence[RawRecord]) -> Sequence[Result]:
    """Ingests the records together with those of other requests, each in its own request's trace."""
    trace = tracing.here()
    return _group_commit.submit([(record, trace) for record in records])


def batch(body: bytes, origin: str) -> list[RawRecord]:
    documents = list(islice(jsontext.parse_array(body), MAX_BATCH + 1))
    if not documents:
        raise invalid_request(Problem("", "empty_batch", f"A batch holds 1 to {MAX_BATCH} records."))
    if len(documents) > MAX_BATCH:
        raise ApiError(400, "batch_too_large", f"A batch holds at most {MAX_BATCH} records.")
    return [submission(document, f"{origin}, item {index}") for index, document in enumerate(documents)]


def submission(document: jsontext.Document, origin: str) -> RawRecord:
    """A bad envelope gives a record without fields, and without a source unless its source and id are usable."""
    envelope = document.value
    problems = list(filter(None, [size_problem(document.raw), document.flaw]))
    if not isinstance(envelope, dict):
        problems.append(Problem("", "invalid_record", "Send an object with sourceSystem, sourceRecordId and fields."))
        return RawRecord("", None, document.raw, origin, problems=problems)

    problems += unknown_names.unknown(envelope, _ENVELOPE)
    source = _named(envelope, "sourceSystem", identity.source_name, problems)
    record_id = _named(envelope, "sourceRecordId", identity.record_id, problems)
    fields = envelope.get("fields")
    if not isinstance(fields, dict):
        code = "required" if fields is None else "invalid_record"
        problems.append(Problem("fields", code, "fields must be an object that holds the trade's values."))
    if not (source and record_id):
        source = record_id = ""
    return RawRecord(source, None if problems else fields, document.raw, origin, record_id, problems)


def _named(envelope: dict[str, Any], name: str, read: Callable[[Any], str], problems: list[Problem]) -> str:
    try:
        return read(envelope.get(name))
    except BadValue as error:
        problems.append(error.of(name))
        return ""
