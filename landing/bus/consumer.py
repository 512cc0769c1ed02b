"""Receives a batch, commits what it means, and only then settles it."""

from collections.abc import Callable, Mapping, Sequence

import structlog
from django.db import connection

from bunkerflow import tracing
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging.transports import Delivery, Unreadable
from bunkerflow.messaging.transports.servicebus.receiver import Receiver
from bunkerflow.runtime.roles import Worker
from landing import store
from landing.bus import undeliverable
from landing.bus.reading import read_event

log = structlog.get_logger(__name__)

Handler = Callable[[Sequence[Delivery]], Mapping[Delivery, Problem]]
"""Commits a batch's effects, and returns the deliveries to dead-letter. It may be given the same batch again."""


class Consumer:
    def __init__(self, receiver: Receiver, handle: Handler) -> None:
        self._receiver = receiver
        self._handle = handle
        self._unhandled: Sequence[Delivery] = ()

    def step(self) -> bool:
        """Receives, lands and settles one batch.

        Every receive uses up one of a message's few deliveries, so none is made while the database fails.

        The batch in hand is tried again instead. That also shows when writing works, which no mere query does.
        """
        try:
            self._prove_database()
            self._unhandled = deliveries = self._receiver.receive()
            rejections = self._handle(deliveries) if deliveries else {}
        except Exception:
            # An open link goes on taking messages, and locking them, for the credit that it has left.
            self._receiver.close()
            raise
        self._unhandled = ()
        self._receiver.settle(deliveries, rejections)
        return True

    def close(self) -> None:
        self._receiver.close()

    def _prove_database(self) -> None:
        if self._unhandled:
            self._handle(self._unhandled)  # their locks went with the link, so they will come again, to no effect
            self._unhandled = ()
        else:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")


def land(deliveries: Sequence[Delivery]) -> dict[Delivery, Problem]:
    events, rejections = [], {}
    for delivery in deliveries:
        try:
            events.append(read_event(delivery.body, delivery.schema_version))
        except Unreadable as error:
            rejections[delivery] = error.problem
            log.warning("message_unreadable", message_id=delivery.message_id, code=error.problem.code)
    with tracing.span("land events", (each.trace for each in deliveries), "consumer", messages=len(deliveries)):
        store.land(events)
    return rejections


def workers(receivers: int) -> list[Worker]:
    consumers = {f"landing {number}": Consumer(Receiver(), land) for number in range(1, receivers + 1)}
    consumers["landing dead letters"] = Consumer(Receiver(dead_letters=True), undeliverable.drain)
    return [Worker(name, consumer.step, 0, consumer.close) for name, consumer in consumers.items()]
