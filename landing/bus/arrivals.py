"""Tells the relay whether events have passed the subscription's filter, which may be older than their schema."""

from collections.abc import Iterable

from bunkerflow.contract.events import SCHEMA_VERSION
from bunkerflow.messaging import unsendable
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.transports import Unreadable
from landing.bus import undeliverable
from landing.bus.reading import read_queued
from landing.models import LandedEvent


def of(bodies: list[bytes]) -> dict[bytes, bool]:
    """Gives the events that are not of version 1, each with whether it has landed or become a dead letter."""
    event_ids = _later_versions(bodies)
    if not event_ids:
        return {}
    landed = LandedEvent.objects.filter(event_id__among=set(event_ids.values())).values_list("event_id", flat=True)
    arrived = set(map(str, landed))
    if len(arrived) < len(event_ids):
        letters = DeadLetter.objects.filter(kind__in=[unsendable.KIND, undeliverable.KIND])
        raws = letters.exclude(state=DeadLetter.State.RESOLVED).values_list("raw", flat=True)
        arrived.update(_later_versions(map(bytes, raws.iterator(100))).values())
    return {body: event_id in arrived for body, event_id in event_ids.items()}


def _later_versions(bodies: Iterable[bytes]) -> dict[bytes, str]:
    event_ids = {}
    for body in bodies:
        try:
            if b'"document"' in body and (event := read_queued(body)).schema_version != SCHEMA_VERSION:
                event_ids[body] = event.event_id
        except Unreadable:
            continue  # the relay has made a dead letter of it
    return event_ids
