"""Records that a source puts on a Kafka topic, one flat JSON object to a message."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

import structlog

from bunkerflow import tracing
from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.messaging.streams import StreamMessage, Subscription
from ingestion import config
from ingestion.config.kafka import Kafka
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.batches import Records
from ingestion.pipeline.parsing import parse_record, parse_records
from ingestion.pipeline.records import Block, Offset, Places, RawRecord
from ingestion.pipeline.results import Counts
from ingestion.values import identity
from ingestion.values.codes import BadValue

log = structlog.get_logger(__name__)

_DEFAULT_FEEDS = {"port-telemetry": Kafka(topic="bunker.trades.raw")}
_HELD = "The topic has a tombstone for this trade. It may be a cancellation, or mere housekeeping."
_NOT_JSON = (
    "This begins with Schema Registry's prefix, but JSON does not follow. Avro and Protobuf cannot be read: "
    "have the sender use JSON."
)


def feeds() -> dict[str, Kafka]:
    """By source."""
    return {name: source.kafka for name, source in config.current().sources.items() if source.kafka} or _DEFAULT_FEEDS


def subscriptions() -> list[Subscription]:
    by_group: defaultdict[str, dict[str, Kafka]] = defaultdict(dict)
    for source, feed in feeds().items():
        by_group[feed.group][source] = feed
    return [
        Subscription(tuple(feed.topic for feed in members.values()), group, partial(_ingest, members))
        for group, members in by_group.items()
    ]


def _ingest(members: Mapping[str, Kafka], messages: list[StreamMessage]) -> None:
    for source, feed in members.items():
        own = [each for each in messages if each.topic == feed.topic and _counts(feed, each)]
        records = Records(_records(source, feed, own))
        if records:
            with tracing.span(f"consume {feed.topic}", (each.trace for each in own), "consumer", source=source):
                counts = Counts().add(ingest(records, Channel.STREAM, f"topic {feed.topic}"))
                log.info("consumed", source=source, topic=feed.topic, **counts.to_json())


def _counts(feed: Kafka, message: StreamMessage) -> bool:
    """A tombstone without a key is about no trade, so there is nothing to hold."""
    return message.value is not None or feed.tombstone == "cancel" or (feed.tombstone == "hold" and bool(message.key))


def _records(source: str, feed: Kafka, messages: list[StreamMessage]) -> Iterator[RawRecord | Block]:
    runs = groupby(messages, lambda each: (each.partition, (each.value or b"").startswith(b"{")))
    for (partition, is_bare_json), run in runs:
        alike = list(run)
        # The timestamp tells a message from an earlier one at its offset, in a topic that was deleted and made again.
        offsets, stamps = [each.offset for each in alike], [each.timestamp for each in alike]
        wording = alike[0].origin.removesuffix(str(offsets[0])), ""
        places = Places(f"kafka {feed.topic} {partition}", offsets, stamps, wording)
        if is_bare_json:
            yield from parse_records(source, [each.value or b"" for each in alike], places)
        else:
            yield from map(partial(_record, source, feed), alike, map(places.offset, range(len(alike))))


def _record(source: str, feed: Kafka, message: StreamMessage, offset: Offset) -> RawRecord:
    if (value := message.value) is None:
        return _tombstone(source, feed, message, offset)
    try:
        record = parse_record(source, _without_prefix(value, b"{"), message.origin, offset=offset)
    except BadValue as error:
        return RawRecord(source, None, value, message.origin, problems=[error.of("")], offset=offset)
    record.raw = value
    return record


def _tombstone(source: str, feed: Kafka, message: StreamMessage, offset: Offset) -> RawRecord:
    key, origin = message.key or b"", f"tombstone at {message.origin}"
    try:
        name = _read_key(key)
        fields, record_id = (name, None) if isinstance(name, dict) else ({}, identity.record_id(name))
    except BadValue as error:
        return RawRecord(source, None, key, origin, problems=[error.of("key")], offset=offset)
    hold = _HELD if feed.tombstone == "hold" else ""
    return RawRecord(source, fields | {"status": "cancelled"}, key, origin, record_id, offset=offset, hold=hold)


def _read_key(key: bytes) -> Any:
    """The record id, as plain text or a JSON string; or a JSON object with the fields that make the id."""
    # No bare number is taken from behind the prefix: Avro's 25 is the byte of JSON's 2.
    body = _without_prefix(key, b"{", b'"')
    if body.startswith((b"{", b'"')):
        try:
            return jsontext.loads(body)
        except jsontext.JsonError:
            if body != key:
                raise BadValue("invalid_json", _NOT_JSON) from None
    return body.decode("utf-8", "surrogateescape")


def _without_prefix(raw: bytes, *openings: bytes) -> bytes:
    """Schema Registry's serializers put a zero byte and a schema's four-byte id before the document."""
    if not raw.startswith(b"\0"):
        return raw
    if not (body := raw[5:].lstrip()).startswith(openings):
        raise BadValue("invalid_json", _NOT_JSON)
    return body
