"""Records that a source puts on a Kafka topic, one flat JSON object to a message."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import structlog

from bunkerflow.contract.events import Channel
from bunkerflow.messaging.streams import StreamMessage, Subscription
from ingestion import config
from ingestion.config.kafka import Kafka
from ingestion.pipeline import identity
from ingestion.pipeline.accept import ingest
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.prepare import parse_record
from ingestion.pipeline.records import Counts, Mark, RawRecord

log = structlog.get_logger(__name__)

_DEFAULT_FEEDS = {"port-telemetry": Kafka(topic="bunker.trades.raw")}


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
        records = [
            _record(source, message)
            for message in messages
            if message.topic == feed.topic and (message.value is not None or feed.tombstone == "cancel")
        ]
        if records:
            counts = Counts().add(ingest(records, Channel.STREAM, f"topic {feed.topic}"))
            log.info("consumed", source=source, topic=feed.topic, **counts.to_json())


def _record(source: str, message: StreamMessage) -> RawRecord:
    # The timestamp tells a message from an earlier one at its offset, in a topic that was deleted and made again.
    mark = Mark(f"kafka {message.topic} {message.partition}", message.offset, message.timestamp)
    if message.value is not None:
        return parse_record(source, message.value, message.origin, mark=mark)
    key, origin = message.key or b"", f"tombstone at {message.origin}"
    try:
        record_id = identity.record_id(key.decode("utf-8", "surrogateescape"))
    except BadValue as error:
        return RawRecord(source, None, key, origin, problems=[error.of("key")], mark=mark)
    return RawRecord(source, {"status": "cancelled"}, key, origin, record_id, mark=mark)
