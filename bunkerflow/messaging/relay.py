"""Moves messages from the outbox to their bus, at least once."""

from collections.abc import Collection
from contextlib import suppress
from itertools import accumulate

import structlog
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from bunkerflow.contract.problems import Problem
from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.messaging import counters, dead_letters, destinations, leases, outbox
from bunkerflow.messaging.destinations import Destination
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.roles import Worker
from bunkerflow.messaging.transports import Message, Refusal

log = structlog.get_logger(__name__)

PUBLISH_RETRIES = "publish_retries"
UNSENDABLE = "unsendable"
_MESSAGES_PER_STEP = 2000
_ENTRIES_PER_STEP = 500


class Relay:
    """Publishes one destination's entries, oldest first."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._transport = destination.connect()

    def step(self) -> bool:
        waiting = outbox.waiting(self._destination.name)
        if not waiting.exists():
            return False
        if self._destination.is_loopback:
            self.deliver(_oldest(waiting))
            return True
        # One relay at a time serves a destination, which keeps its messages in order. The others stand by.
        with leases.hold(f"relay {self._destination.name}") as lease:
            if lease:
                self._publish(list(_oldest(waiting)))
            return lease is not None

    def deliver(self, entries: QuerySet[OutboxEntry]) -> None:
        """Loopback only. Returns once the entries have been handled, here or by whoever had locked them."""
        with transaction.atomic():
            if locked := list(entries.select_for_update()):
                self._mark_published(locked, self._transport.send(_messages(locked)))

    def close(self) -> None:
        self._transport.close()

    def _publish(self, entries: list[OutboxEntry]) -> None:
        try:
            refusals = self._transport.send(_messages(entries))
        except Exception as error:
            with suppress(*DATABASE_AWAY), transaction.atomic():
                _rows(entries).update(attempts=F("attempts") + 1, last_error=describe(error))
                counters.add(PUBLISH_RETRIES, {(): 1})
            raise
        with transaction.atomic():
            self._mark_published(entries, refusals)

    def _mark_published(self, entries: list[OutboxEntry], refusals: list[Refusal]) -> None:
        dead_letters.record([self._failure(refusal) for refusal in refusals])
        _rows(entries).update(published_at=timezone.now(), attempts=F("attempts") + 1)

    def _failure(self, refusal: Refusal) -> dead_letters.Failure:
        return dead_letters.Failure(
            kind=UNSENDABLE,
            code=refusal.code,
            problems=[Problem("", refusal.code, refusal.reason)],
            raw=refusal.message.body,
            origin=f"outbox for {self._destination.name}",
            context={"destination": self._destination.name},
        )


def deliver_now(name: str, **which: Collection[int]) -> None:
    """In loopback mode, hands over the waiting entries that match, without waiting for the relay's turn.

    They are committed already, so a failure here only leaves them to the relay.
    """
    destination = destinations.registered[name]
    if destination.is_loopback:
        try:
            Relay(destination).deliver(outbox.waiting(name).filter(**which))
        except Exception as error:
            log.error("delivery_deferred", error=describe(error), exc_info=not isinstance(error, DATABASE_AWAY))


def workers() -> list[Worker]:
    served = [each for each in destinations.registered.values() if each.subscriber or not each.is_loopback]
    relays = {destination.name: Relay(destination) for destination in served}
    return [Worker(f"relay {name}", relay.step, 0.2, relay.close) for name, relay in relays.items()]


def _oldest(waiting: QuerySet[OutboxEntry]) -> QuerySet[OutboxEntry]:
    sizes = dict(waiting.values_list("id", "message_count")[:_ENTRIES_PER_STEP])
    ahead = accumulate(sizes.values(), initial=0)
    return waiting.filter(id__in=[id for id, count in zip(sizes, ahead, strict=False) if count < _MESSAGES_PER_STEP])


def _messages(entries: list[OutboxEntry]) -> list[Message]:
    return [Message(body, str(entry.pk) if entry.is_resend else "") for entry in entries for body in entry.bodies]


def _rows(entries: list[OutboxEntry]) -> QuerySet[OutboxEntry]:
    return OutboxEntry.objects.filter(id__in=[entry.pk for entry in entries])
