"""Moves messages from the outbox to their bus, at least once."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime

import structlog
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from bunkerflow.contract.problems import Problem
from bunkerflow.database import portions
from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.messaging import counters, dead_letters, destinations, leases, outbox
from bunkerflow.messaging.destinations import Destination
from bunkerflow.messaging.loop import Outage
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from bunkerflow.messaging.replays import StillFailing
from bunkerflow.messaging.roles import Worker
from bunkerflow.messaging.transports import Message, Refusal

log = structlog.get_logger(__name__)

PUBLISH_RETRIES = "publish_retries"
UNSENDABLE = "unsendable"
_MESSAGES_PER_STEP = 2000
_ENTRIES_PER_STEP = 500

_is_deferred = ContextVar("is_deferred", default=False)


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
                self._mark_published(locked, timezone.now(), self._transport.send(_messages(locked)))

    def close(self) -> None:
        self._transport.close()

    def _publish(self, entries: list[OutboxEntry]) -> None:
        sent_at = timezone.now()
        try:
            refusals = self._transport.send(_messages(entries))
        except Exception as error:
            with suppress(*DATABASE_AWAY), transaction.atomic():
                _rows(entries).update(attempts=F("attempts") + 1, last_error=describe(error))
                counters.add(PUBLISH_RETRIES, {(): 1})
            raise
        with transaction.atomic():
            self._mark_published(entries, sent_at, refusals)

    def _mark_published(self, entries: list[OutboxEntry], sent_at: datetime, refusals: list[Refusal]) -> None:
        for refusal in refusals:
            log.error("message_refused", code=refusal.code, reason=refusal.reason)
        # A notice's letter is stored already. A letter about the notice would be announced in turn, without end.
        if self._destination.name != destinations.DEAD_LETTERS:
            dead_letters.record([self._failure(refusal) for refusal in refusals])
        _rows(entries).update(published_at=sent_at, attempts=F("attempts") + 1)

    def _failure(self, refusal: Refusal) -> dead_letters.Failure:
        return dead_letters.Failure(
            kind=UNSENDABLE,
            code=refusal.code,
            problems=[_problem(refusal)],
            raw=refusal.message.body,
            origin=f"outbox for {self._destination.name}",
            context={"destination": self._destination.name},
        )


def deliver_now(name: str, **which: Collection[int]) -> None:
    """In loopback mode, hands over the waiting entries that match, without waiting for the relay's turn.

    They are committed already, so a failure here only leaves them to the relay.
    """
    destination = destinations.registered[name]
    if destination.is_loopback and not _is_deferred.get():
        try:
            Relay(destination).deliver(outbox.waiting(name).filter(**which))
        except Exception as error:
            log.error("delivery_deferred", error=describe(error), exc_info=not isinstance(error, DATABASE_AWAY))


@contextmanager
def deferring_delivery() -> Iterator[None]:
    """Within the block, `deliver_now` leaves this thread's entries to a relay."""
    token = _is_deferred.set(True)
    try:
        yield
    finally:
        _is_deferred.reset(token)


def resend(letter: DeadLetter, *, dry_run: bool) -> str:
    """Replays a message that the bus refused. It bypasses the outbox, so that the operator learns the result."""
    destination = destinations.registered[letter.context["destination"]]
    if not destination.is_served:
        raise StillFailing(Problem("", "bus_unavailable", f"{destination.broker_setting} is not set here."))
    if dry_run:
        return "It would be sent again; only the bus can tell whether it is taken."
    message = Message(bytes(letter.raw), f"letter-{letter.pk}-{letter.times_seen}")
    try:
        with closing(destination.connect()) as transport:
            refusals = transport.send([message])
    except Outage as error:
        raise StillFailing(Problem("", "bus_unavailable", str(error))) from error
    if refusals:
        raise StillFailing(*map(_problem, refusals))
    return "It was sent again."


def workers() -> list[Worker]:
    """One per destination, so that none waits for another's bus."""
    relays = {name: Relay(each) for name, each in destinations.registered.items() if each.is_served}
    return [Worker(f"relay {name}", relay.step, 0.2, relay.close) for name, relay in relays.items()]


def _oldest(waiting: QuerySet[OutboxEntry]) -> QuerySet[OutboxEntry]:
    portion = portions.first(waiting, "message_count", total=_MESSAGES_PER_STEP, rows=_ENTRIES_PER_STEP)
    return waiting.filter(id__in=portion.ids)


def _problem(refusal: Refusal) -> Problem:
    return Problem("", refusal.code, refusal.reason)


def _messages(entries: list[OutboxEntry]) -> list[Message]:
    return [Message(body, str(entry.pk) if entry.is_resend else "") for entry in entries for body in entry.bodies]


def _rows(entries: list[OutboxEntry]) -> QuerySet[OutboxEntry]:
    return OutboxEntry.objects.filter(id__in=[entry.pk for entry in entries])
