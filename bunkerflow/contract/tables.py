"""Events a column at a time: the Arrow tables that travel from the pipeline to the query store and the lake.

Digests, ids and JSON come out as `events` makes them for one event, byte for byte.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from hashlib import blake2b, sha256
from itertools import groupby
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract.events import (
    CANCELLED_CONTENT,
    DOCUMENT_SCHEMA_VERSION,
    SCHEMA_VERSION,
    Channel,
    Event,
    EventType,
)
from bunkerflow.contract.fields import DIGITS, FIELDS, OPTIONAL, REQUIRED, Field, Kind, Payload

# Only types that Spark, Fabric and DuckDB all read alike: no UUID, no unsigned integer, no nanosecond.
TEXT, WHOLE_NUMBER, TIME = pa.string(), pa.int64(), pa.timestamp("us", "UTC")


def type_of(kind: Kind) -> pa.DataType:
    if kind in DIGITS:
        return pa.decimal128(18, DIGITS[kind][1])
    return {Kind.TIME: TIME, Kind.DATE: pa.date32()}.get(kind, TEXT)


PAYLOADS = pa.schema((field.column, type_of(field.kind)) for field in FIELDS)
"""A cancellation has null in every column."""
_ENVELOPES = pa.schema(
    {
        "event_id": TEXT,
        "event_type": TEXT,
        "schema_version": WHOLE_NUMBER,
        "source_system": TEXT,
        "source_record_id": TEXT,
        "revision": WHOLE_NUMBER,
        "channel": TEXT,
        "occurred_at_utc": TIME,
        "ingested_at_utc": TIME,
    }
)
EVENTS = pa.schema([*_ENVELOPES, *PAYLOADS])

# So few events are written sooner one by one.
_FEW = 20
_UUID_LENGTH = 36
# Where each of the hash's first 32 hex digits stands in the id. The first three groups are little-endian.
_UUID_PLACES = [6, 7, 4, 5, 2, 3, 0, 1, 11, 12, 9, 10, 16, 17, 14, 15, *range(19, 23), *range(24, 36)]


def of(events: Sequence[Event]) -> pa.Table:
    """Lays events out as columns."""
    payloads = [event.payload for event in events]
    envelope = [list(map(attrgetter(name), events)) for name in _ENVELOPES.names]
    trade = [[payload and getattr(payload, name) for payload in payloads] for name in PAYLOADS.names]
    return pa.table(list(map(pa.array, [*envelope, *trade], EVENTS.types)), EVENTS)


def to_events(events: pa.Table) -> list[Event]:
    """Is the reverse of `of`."""
    envelopes, payloads = (
        zip(*(events[name].to_pylist() for name in part.names), strict=True) for part in (_ENVELOPES, PAYLOADS)
    )
    return [
        Event(*envelope, None if envelope[1] == EventType.CANCELLED else Payload(*payload))  # type: ignore[call-arg]
        for envelope, payload in zip(envelopes, payloads, strict=True)
    ]


def filled(events: pa.Table) -> pa.Table:
    """Leaves out the columns that are null throughout."""
    return events.select([place for place, column in enumerate(events.columns) if column.null_count < len(events)])


def completed(events: pa.Table) -> pa.Table:
    """Adds the ids to new events, and the columns that `filled` left out, or that were added since they were stored."""
    for name in PAYLOADS.names if events.num_columns < len(EVENTS) - 1 else ():
        if name not in events.column_names:
            events = events.append_column(name, pa.nulls(len(events), PAYLOADS.field(name).type))
    ids = event_ids(events["source_system"], events["source_record_id"], events["revision"])
    return pa.table([ids, *events.select(EVENTS.names[1:]).columns], EVENTS)


def new_events(
    sources: Sequence[str],
    record_ids: Sequence[str],
    revisions: Sequence[int],
    payloads: pa.Table,
    channel: Channel,
    ingested_at: datetime,
) -> pa.Table:
    """Makes the events of revisions that were accepted together, but for their ids, which can wait for `completed`."""
    count, revision = len(revisions), pa.array(revisions, WHOLE_NUMBER)
    ingested, traded = pa.repeat(pa.scalar(ingested_at, TIME), count), payloads["traded_at_utc"]
    kind = pc.if_else(pc.equal(revision, _constant(1)), _constant(EventType.RECORDED), _constant(EventType.AMENDED))
    source, record_id = pa.array(sources, TEXT), pa.array(record_ids, TEXT)
    envelope = [
        pc.if_else(pc.is_null(traded), _constant(EventType.CANCELLED), kind),
        schema_versions(payloads),
        source,
        record_id,
        revision,
        pa.repeat(_constant(channel), count),
        pc.coalesce(traded, ingested),
        ingested,
    ]
    return pa.table([*envelope, *payloads.columns], EVENTS.remove(0))


def has_documents(rows: pa.Table) -> bool:
    """Whether any row has a `document`. If none has, every optional column is null, and costs no work."""
    return "document" in rows.schema.names and bool(rows["document"].null_count < len(rows))


def schema_versions(payloads: pa.Table) -> pa.Array:
    if not has_documents(payloads):
        return pa.repeat(_constant(SCHEMA_VERSION), len(payloads))
    return pc.if_else(payloads["document"].is_valid(), _constant(DOCUMENT_SCHEMA_VERSION), _constant(SCHEMA_VERSION))


def event_ids(sources: pa.Array, record_ids: pa.Array, revisions: pa.Array) -> pa.Array:
    digits = b"".join([sha256(key).digest() for key in _bytes(_keys(sources, record_ids, revisions, "\n"))]).hex()
    hexed, ids = digits.encode(), bytearray(b"-" * _UUID_LENGTH * len(revisions))
    for digit, place in enumerate(_UUID_PLACES):
        ids[place::_UUID_LENGTH] = hexed[digit::64]
    return pa.Array.from_buffers(pa.binary(_UUID_LENGTH), len(revisions), [None, pa.py_buffer(ids)]).cast(TEXT)


def content_digests(payloads: pa.Table) -> list[bytes]:
    """Gives each row's digest. A row without a trade time has a cancellation's."""
    required, blank = [_text(payloads[field.column]) for field in REQUIRED], _constant("")
    if has_documents(payloads):
        optional = [join(f"\n{field.name}=", _text(payloads[field.column])) for field in OPTIONAL]
        content = pc.binary_join_element_wise(*required, _constant("\n"), null_handling="replace")
        content = pc.binary_join_element_wise(content, *optional, blank, null_handling="replace")
        content = pc.if_else(payloads["traded_at_utc"].is_valid(), content, None)
    else:
        content = pc.binary_join_element_wise(*required, _constant("\n"))
    digests, fresh = [], blake2b(digest_size=16).copy  # copying costs half as much as setting one up
    for each in _bytes(pc.coalesce(content, _constant(CANCELLED_CONTENT))):
        (hashed := fresh()).update(each)
        digests.append(hashed.digest())
    return digests


def encode(events: pa.Table) -> list[bytes]:
    """Gives each event's JSON. No text may hold a control character."""
    if len(events) < _FEW:
        return [event.encode() for event in to_events(events)]
    payload, document = _payloads(events)
    source, record_id, revision = (
        _told_once(events["source_system"]),
        _escaped(events["source_record_id"]),
        events["revision"],
    )
    return _bytes(
        join(
            *('{"eventId":"', events["event_id"], '","eventType":"', events["event_type"]),
            *('","schemaVersion":', _told_once(events["schema_version"]), document, ',"sourceSystem":"', source),
            *(
                '","sourceRecordId":"',
                record_id,
                '","revision":',
                _told_once(revision),
                ',"channel":"',
                _told_once(events["channel"]),
            ),
            *('","occurredAtUtc":"', _text(events["occurred_at_utc"])),
            *('","ingestedAtUtc":"', _told_once(events["ingested_at_utc"])),
            *('","payload":', pc.coalesce(payload, _constant("null"))),
            *(',"deduplicationKey":"', _keys(source, record_id, revision, "\\n"), '"}'),
        )
    )


def _payloads(events: pa.Table) -> tuple[pa.Array, str | pa.Array]:
    """Gives the JSON of each payload, and the member `document` that its event has too, if any."""
    if not has_documents(events):
        parts = [part for field in REQUIRED for part in (",", f'"{field.name}":', *_value(field, events))]
        return join("{", *parts[1:], "}"), ""
    blank, null = _constant(""), _constant("null")
    members = [join(f',"{each.name}":', pc.coalesce(join(*_value(each, events)), null)) for each in FIELDS]
    optional = pc.if_else(events["document"].is_valid(), join(*members[len(REQUIRED) :]), blank)
    payloads = pc.binary_replace_slice(join(*members[: len(REQUIRED)], optional, "}"), 0, 1, "{")
    document = pc.coalesce(join(',"document":"', events["document"], '"'), blank)
    return pc.if_else(events["traded_at_utc"].is_valid(), payloads, None), document


def _value(field: Field, events: pa.Table) -> list[str | pa.Array]:
    """The parts of a field's value in JSON."""
    values = events[field.column]
    if field.step:
        return [pc.ascii_rtrim(pc.ascii_rtrim(_text(values), "0"), ".")]
    return ['"', _escaped(values) if values.type == TEXT else _text(values), '"']


def _keys(sources: str | pa.Array, record_ids: pa.Array, revisions: pa.Array, line_break: str) -> pa.Array:
    first = join(sources, ":", record_ids)
    if (pc.max(revisions).as_py() or 1) == 1:
        return first
    return pc.if_else(pc.equal(revisions, _constant(1)), first, join(first, line_break, _text(revisions)))


def _text(values: pa.Array) -> pa.Array:
    """Writes amounts with all their places, and times as `datetime.isoformat` does."""
    if values.type != TIME:
        return values.cast(TEXT)
    written = pc.binary_replace_slice(values.cast(pa.timestamp("us")).cast(TEXT), 10, 11, "T")
    return join(pc.replace_substring(written, ".000000", ""), "+00:00")


def _told_once(values: pa.Array) -> str | pa.Array:
    """Is `_text`, or the one text of a column that has the same in every row."""
    least, most = pc.min_max(values).values()
    return _text(values[:1])[0].as_py() if least == most else _text(values)


def _escaped(texts: pa.Array) -> pa.Array:
    everything = b"".join(chunk.buffers()[2] or b"" for chunk in pa.chunked_array(texts).chunks)
    for special in '\\"':
        if special.encode() in everything:
            texts = pc.replace_substring(texts, special, "\\" + special)
    return texts


def join(*parts: str | pa.Array) -> pa.Array:
    """Joins texts and columns of text, row by row. It is null wherever a part is."""
    runs = groupby(parts, lambda part: isinstance(part, str))
    merged = [each for is_text, run in runs for each in ([pa.scalar("".join(run), TEXT)] if is_text else run)]
    return pc.binary_join_element_wise(*merged, _constant(""))


def _bytes(texts: pa.Array) -> list[bytes]:
    values: list[bytes] = texts.cast(pa.binary()).to_pylist()
    return values


@cache
def _constant(value: str | int) -> pa.Scalar:
    return pa.scalar(str(value) if isinstance(value, str) else value)
