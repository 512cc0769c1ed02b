"""What the apps read from Kafka. Each adds a provider to `subscriptions` in its `AppConfig.ready()`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.conf import settings

from bunkerflow import tracing
from bunkerflow.runtime.hooks import Hook


class StreamMessage(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int
    """Milliseconds since 1970, or -1 if the message has none."""
    key: bytes | None
    value: bytes | None
    """None is a tombstone."""
    headers: Sequence[tuple[str, bytes | None]] = ()

    @property
    def trace(self) -> tracing.Place:
        return tracing.from_headers(self.headers)

    @property
    def origin(self) -> str:
        return f"topic {self.topic}, partition {self.partition}, offset {self.offset}"


@dataclass(frozen=True)
class Subscription:
    """The topics that one consumer group reads, and what handles their messages.

    `handle` gets each polled batch, in order within a partition, and may get a message more than once.

    Its return promises that every message's outcome is committed to the database; the offsets are committed
    next. If it raises, all of the batch comes again, so it must never raise because of what a message holds.
    """

    topics: tuple[str, ...]
    group: str
    handle: Callable[[list[StreamMessage]], object]


subscriptions: Hook[Callable[[], Iterable[Subscription]]] = Hook()


def all_subscriptions() -> list[Subscription]:
    """Returns what the apps subscribe to. There are none without Kafka."""
    if not settings.KAFKA_BOOTSTRAP_SERVERS:
        return []
    return [subscription for provide in subscriptions for subscription in provide()]
