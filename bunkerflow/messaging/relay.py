"""Moves messages from the outbox to their bus, at least once."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import cycle
from typing import NamedTuple

import structlog
from django.db import transaction
from django.db.models import Exists, F, Max, QuerySet
from django.utils import timezone
from django.utils.encoding import force_bytes

from bunkerflow import tracing
from bunkerflow.database import portions
from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.messaging import confirming, deferring, destinations, outbox, packing, routes, unsendable
from bunkerflow.messaging.destinations import Destination
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.transports import Message, Refusal, Unreadable
from bunkerflow.runtime import counters, leases
from bunkerflow.runtime.models import Lease
from bunkerflow.runtime.roles import Worker

log = structlog.get_logger(__name__)

PUBLISH_RETRIES = "publish_retries"
UNSENDABLE = unsendable.KIND
_MESSAGES_PER_STEP = 2000
_ENTRIES_PER_STEP = 500
_SECONDS_BETWEEN_CONFIRMATIONS = 0.5
_UNATTENDED_AFTER = timedelta(seconds=10)


class Handover(NamedTuple):
    """An entry whose messages the sender still has at hand, so that loopback need not decode them."""

    entry_id: int
    deliver: Callable[[], object]
    """Has the effect of delivering them. It is called at most once, in the transaction that marks the entry."""
    traces: list[tracing.Place] | None = None


class Relay:
    """Publishes one destination's entries, oldest first. It leaves those for a broker that it cannot reach."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._transport = destination.connect()
        self._lease_name = f"relay {destination.name}"
        self._confirm_at = 0.0

    def step(self) -> bool:
        routes.record(self._destination)
        waiting = outbox.waiting(self._destination.name)
        if not waiting.exists():
            return False
        if self._destination.reaches_broker:
            # One relay at a time serves a destination, which keeps its messages in order. The others stand by.
            with leases.hold(self._lease_name) as lease:
                if not lease:
                    return False
                if unsent := list(_oldest(waiting.filter(sent_at=None))):
                    self._publish(unsent)
                self._confirm()
                return bool(unsent)
        if self._destination.is_loopback:
            self.deliver(_oldest(waiting))
            return True
        self._report_if_unattended(waiting)
        return False

    def deliver(self, entries: QuerySet[OutboxEntry]) -> None:
        """Hands the entries to the loopback's subscriber.

        In loopback mode, returns once the entries have been handled, here or by whoever had locked them.
        """
        with transaction.atomic():
            # In one statement, so that an entry cannot be seen without the route that it was queued for.
            if locked := list(entries.filter(~Exists(self._destination.route)).select_for_update()):
                self._mark_published(locked, timezone.now(), self._send(locked))

    def close(self) -> None:
        self._transport.close()

    def _publish(self, entries: list[OutboxEntry]) -> None:
        sent_at = timezone.now()
        try:
            refusals = self._send(entries)
        except Exception as error:
            with suppress(*DATABASE_AWAY), transaction.atomic():
                _rows(entries).update(attempts=F("attempts") + 1, last_error=describe(error))
                counters.add(PUBLISH_RETRIES, {(): 1})
            raise
        bodies = {entry: entry.bodies for entry in entries}
        in_doubt = self._destination.arrivals([body for each in bodies.values() for body in each]).keys()
        unconfirmed = [entry for entry in entries if not in_doubt.isdisjoint(bodies[entry])] if in_doubt else []
        with transaction.atomic():
            self._mark_published([entry for entry in entries if entry not in unconfirmed], sent_at, refusals)
            if unconfirmed:
                _rows(unconfirmed).update(sent_at=sent_at, attempts=F("attempts") + 1)

    def _confirm(self) -> None:
        if time.monotonic() >= self._confirm_at and confirming.unconfirmed(self._destination.name).exists():
            for entry, messages in confirming.overdue(self._destination.name, self._destination.arrivals):
                refusals = self._transport.send(messages)
                with transaction.atomic():
                    unsendable.record(self._destination, refusals)
                    confirming.sent_again(entry)
                log.warning("events_unconfirmed", entry=entry.pk, detail=confirming.UNCONFIRMED)
            self._confirm_at = time.monotonic() + _SECONDS_BETWEEN_CONFIRMATIONS

    def _send(self, entries: list[OutboxEntry]) -> list[Refusal]:
        messages, damaged = [], []
        for entry in entries:
            token = str(entry.pk) if entry.is_resend else ""
            try:
                traced = zip(packing.unpack(entry.messages), cycle(entry.traces or [""]))
                messages += [Message(body, token, trace) for body, trace in traced]
            except Unreadable as error:
                reason = f"{error} It held {entry.message_count:,} of the outbox's messages."
                damaged.append(Refusal(Message(force_bytes(entry.messages)), error.problem.code, reason))
        name = f"{'publish' if self._destination.reaches_broker else 'land'} {self._destination.name}"
        with tracing.span(name, (each.trace for each in messages), messages=len(messages)):
            return [*damaged, *self._transport.send(messages)]

    def _mark_published(self, entries: list[OutboxEntry], sent_at: datetime, refusals: list[Refusal]) -> None:
        unsendable.record(self._destination, refusals)
        _rows(entries).update(published_at=sent_at, attempts=F("attempts") + 1)

    def _report_if_unattended(self, waiting: QuerySet[OutboxEntry]) -> None:
        """Says so once, in the log and the console, since the setting may have been taken away on purpose."""
        overdue = waiting.filter(id__in=waiting[:1], last_error="", created_at__lt=timezone.now() - _UNATTENDED_AFTER)
        relaying = Lease.objects.filter(name=self._lease_name, expires_at__gt=timezone.now())
        if overdue.exists() and not relaying.exists():
            advice = _how_to_send(self._destination)
            overdue.update(last_error=advice)
            log.error("outbox_unattended", detail=advice)


def deliver_now(name: str, handover: Handover | None = None, **which: Collection[int]) -> None:
    """In loopback mode, delivers the handover and the waiting entries that match, without waiting for the relay's turn.

    They are committed already, so a failure here only leaves them to the relay.
    """
    destination = destinations.registered[name]

    def deliver() -> None:
        try:
            if handover and destination.is_loopback:
                with tracing.span(f"land {name}", handover.traces or []), transaction.atomic(savepoint=False):
                    # If a relay has locked the entry, this waits, and then finds it published.
                    entry = OutboxEntry.objects.filter(id=handover.entry_id, published_at=None)
                    if entry.update(published_at=timezone.now(), attempts=1):
                        handover.deliver()
            if any(which.values()) and (entries := outbox.waiting(name).filter(**which)).exists():
                Relay(destination).deliver(entries)
        except Exception as error:
            log.error("delivery_deferred", error=describe(error), exc_info=not isinstance(error, DATABASE_AWAY))

    if not destination.switched_on_by:
        deferring.run(deliver)


def drain(name: str) -> bool:
    """Delivers all that was queued before this call. Returns False instead if that is a broker's work."""
    destination = destinations.registered[name]
    undelivered = outbox.waiting(name).filter(id__lte=OutboxEntry.objects.aggregate(last=Max("id", default=0))["last"])
    while destination.is_loopback:
        if not undelivered.exists():
            return True
        Relay(destination).step()
    if not destination.reaches_broker and undelivered.exists():
        log.warning("queued_for_the_broker", detail=_how_to_send(destination))
    return False


def workers() -> list[Worker]:
    """Returns one relay per destination, so that none waits for another's bus."""
    served = [each for each in destinations.registered.values() if each.reaches_broker or each.subscriber]
    relays = {each.name: Relay(each) for each in served}
    return [Worker(f"relay {name}", relay.step, 0.2, relay.close) for name, relay in relays.items()]


def _how_to_send(destination: Destination) -> str:
    return (
        f"This installation sends {destination.name} through a broker, so they wait for a relay that has "
        f"{destination.broker_setting}. To do without the broker, run `bunkerflow use_loopback {destination.name}`."
    )


def _oldest(waiting: QuerySet[OutboxEntry]) -> QuerySet[OutboxEntry]:
    portion = portions.first(waiting, "message_count", total=_MESSAGES_PER_STEP, rows=_ENTRIES_PER_STEP)
    return waiting.filter(id__in=portion.ids)


def _rows(entries: list[OutboxEntry]) -> QuerySet[OutboxEntry]:
    return OutboxEntry.objects.filter(id__in=[entry.pk for entry in entries])
