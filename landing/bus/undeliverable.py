"""The subscription's own dead-letter queue, which nothing else empties and no operator sees."""

from collections.abc import Sequence

import structlog
from django.db import transaction

from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.replays import StillFailing
from bunkerflow.messaging.transports import Delivery, Unreadable
from bunkerflow.messaging.transports.servicebus import SUBSCRIPTION
from landing import store
from landing.bus.reading import read_event

log = structlog.get_logger(__name__)

KIND = "undeliverable"

# The service's reasons for giving up on a message that merely waited too long.
_NOT_ITS_FAULT = ("MaxDeliveryCountExceeded", "TTLExpiredException")
_LONGEST_DETAIL = 4096


def drain(deliveries: Sequence[Delivery]) -> dict[Delivery, Problem]:
    """Lands the sound events that an outage drove here, and keeps the rest as dead letters. It rejects none."""
    events, failures = [], []
    for delivery in deliveries:
        try:
            event = read_event(delivery.body, delivery.schema_version)
        except Unreadable as error:
            failures.append(_failure(delivery, error.problem))
            continue
        if delivery.dead_letter_reason in _NOT_ITS_FAULT:
            events.append(event)
        else:
            reason = (
                f"It was dead-lettered on the bus: {delivery.dead_letter_reason} {delivery.dead_letter_description}"
            )
            problem = Problem("", "dead_lettered_on_bus", reason[:_LONGEST_DETAIL].rstrip())
            failures.append(_failure(delivery, problem, event.source_system, event.source_record_id))
    if events:
        log.warning("events_recovered", messages=len(events), new=store.land(events))
    with transaction.atomic():
        dead_letters.record(failures)
    return {}


def replay(letter: DeadLetter, *, dry_run: bool) -> str:
    """Lands it from here. Sending it again would repeat it for the topic's other subscriptions."""
    try:
        event = read_event(bytes(letter.raw), letter.context["schemaVersion"])
    except Unreadable as error:
        raise StillFailing(error.problem) from None
    if dry_run:
        return f"Event {event.event_id} would land."
    return f"Event {event.event_id} {'landed' if store.land([event]) else 'had landed already'}."


def _failure(delivery: Delivery, problem: Problem, source: str = "", record_id: str = "") -> dead_letters.Failure:
    return dead_letters.Failure(
        kind=KIND,
        code=problem.code,
        problems=[problem],
        raw=delivery.body,
        source=source,
        record_id=record_id,
        origin=f"subscription {SUBSCRIPTION}, message {delivery.message_id or 'without an id'}",
        context={"schemaVersion": delivery.schema_version},
    )
