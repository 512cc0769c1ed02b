"""Queues, subscriptions and topics: what Service Bus does with messages, apart from any protocol."""

import heapq
import itertools
import time
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any, Protocol
from uuid import UUID, uuid4

from tests.stand_ins.servicebus.errors import Condition, Refusal
from tests.stand_ins.servicebus.message import Entry, Message


class Consumer(Protocol):
    credit: int

    def deliver(self, entry: Entry, lock_token: UUID) -> None: ...


class Queue:
    """A queue, a subscription, or the dead-letter subqueue of either, which has none of its own."""

    def __init__(
        self, lock_seconds: float, max_deliveries: int | None = None, dead_letters: "Queue | None" = None
    ) -> None:
        self.lock_seconds = lock_seconds
        self.max_deliveries = max_deliveries
        self.dead_letters = dead_letters
        self.consumers: deque[Consumer] = deque()
        self.ready: list[tuple[int, Entry]] = []  # a heap, so that a returned message regains its place
        self.locked: dict[UUID, Entry] = {}
        self._sequence_numbers = itertools.count(1)

    def publish(self, message: Message) -> bool:
        self._make_ready(Entry(message, next(self._sequence_numbers), time.time()))
        return True

    def entries(self) -> list[Entry]:
        ready = (entry for _, entry in self.ready)
        return sorted([*ready, *self.locked.values()], key=lambda entry: entry.sequence_number)

    def dispatch(self) -> None:
        """Hand out ready messages, in turn, to the consumers that have asked for some."""
        while self.ready and any(consumer.credit > 0 for consumer in self.consumers):
            self.consumers.rotate()
            if self.consumers[0].credit > 0:
                _, entry = heapq.heappop(self.ready)
                token = uuid4()
                self.locked[token] = entry
                self.renew(token)
                self.consumers[0].deliver(entry, token)

    def renew(self, token: UUID) -> float:
        entry = self._held(token)
        entry.locked_until = time.time() + self.lock_seconds
        return entry.locked_until

    def complete(self, token: UUID) -> None:
        self._unlock(token)

    def release(self, token: UUID) -> None:
        self._make_ready(self._unlock(token))

    def abandon(self, token: UUID) -> None:
        entry = self._held(token)
        entry.failed_deliveries += 1
        if entry.failed_deliveries == self.max_deliveries:
            self.dead_letter(token, "MaxDeliveryCountExceeded", f"Delivered {self.max_deliveries} times.")
        else:
            self.release(token)

    def dead_letter(self, token: UUID, reason: str | None, description: str | None) -> None:
        if self.dead_letters is None:
            raise Refusal(Condition.NOT_ALLOWED, "A dead letter cannot be dead-lettered again.")
        entry = self._unlock(token)
        causes = {"DeadLetterReason": reason, "DeadLetterErrorDescription": description}
        properties = entry.message.properties | {name: text for name, text in causes.items() if text}
        entry.message = replace(entry.message, properties=properties)
        self.dead_letters._make_ready(entry)

    def expire_locks(self, due: float) -> None:
        for token in [token for token, entry in self.locked.items() if entry.locked_until <= due]:
            self.abandon(token)

    def _make_ready(self, entry: Entry) -> None:
        heapq.heappush(self.ready, (entry.sequence_number, entry))

    def _held(self, token: UUID) -> Entry:
        if token not in self.locked:
            raise Refusal(Condition.LOCK_LOST, "The lock has expired, or the message is already settled.")
        return self.locked[token]

    def _unlock(self, token: UUID) -> Entry:
        entry = self._held(token)
        del self.locked[token]
        entry.locked_until = None
        return entry


@dataclass
class Subscription:
    queue: Queue
    rules: list[dict[str, Any]]

    def admits(self, message: Message) -> bool:
        """Any one rule is enough; a rule is the property values that it asks for."""
        return any(rule.items() <= message.properties.items() for rule in self.rules)


@dataclass
class Topic:
    duplicate_window_seconds: float
    subscriptions: list[Subscription] = field(default_factory=list)
    _window_ends: dict[Any, float] = field(default_factory=dict)

    def publish(self, message: Message) -> bool:
        """False for a duplicate, which the sender is never told about."""
        if message.id is not None:
            now = time.monotonic()
            if now < self._window_ends.get(message.id, now):
                return False
            self._window_ends[message.id] = now + self.duplicate_window_seconds
        for subscription in self.subscriptions:
            if subscription.admits(message):
                subscription.queue.publish(message)
        return True

    def end_duplicate_windows(self) -> None:
        self._window_ends.clear()
