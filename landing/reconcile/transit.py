"""A second look for accepted events that were not in the query store. Most are simply on their way."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
import structlog
from django.conf import settings

from bunkerflow.contract.events import decode_event
from bunkerflow.database import portions
from bunkerflow.messaging import outbox, relay
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from bunkerflow.runtime.loop import Outage
from landing.bus import undeliverable
from landing.models import LandedEvent
from landing.reconcile.worksheet import DEAD_LETTERED, ON_ITS_WAY, Worksheet

log = structlog.get_logger(__name__)

# A topic takes a moment to hand a message to its subscription, and meanwhile it shows nowhere.
_SETTLE_SECONDS = 2.0


def excuse(sheet: Worksheet) -> None:
    """Looks in the order in which events move, so none can slip past.

    The dead letters come last, since the bus gives up on a message, and also first, since a replay sends it back.
    """
    on_bus = [_after_settling, _on_the_bus, _landed_since] if settings.SERVICEBUS_LISTEN else []
    for look in (_dead_lettered, _in_the_outbox, _landed_since, *on_bus, _dead_lettered):
        if not sheet.count("unexplained"):
            return
        look(sheet)


def _in_the_outbox(sheet: Worksheet) -> None:
    for ids in portions.all_ids(sheet.readable(outbox.waiting(EVENTS)), "message_count", total=10_000, rows=1_000):
        entries = OutboxEntry.objects.filter(id__among=ids)
        sheet.excuse(_ids(body for entry in entries for body in entry.bodies), ON_ITS_WAY)


def _landed_since(sheet: Worksheet) -> None:
    for event_ids in sheet.unexplained():
        landed = sheet.readable(LandedEvent.objects.filter(event_id__among=event_ids))
        sheet.excuse(map(str, landed.values_list("event_id", flat=True)), ON_ITS_WAY)


def _after_settling(sheet: Worksheet) -> None:
    """Waits for as long as the consumer makes headway, which spares the bus a look at a short backlog."""
    for _ in range(5):
        before = sheet.count("unexplained")
        time.sleep(_SETTLE_SECONDS)
        _landed_since(sheet)
        if sheet.count("unexplained") in (0, before):
            return


def _on_the_bus(sheet: Worksheet) -> None:
    from bunkerflow.messaging.transports.servicebus.peek import waiting_bodies  # it loads the SDK

    try:
        sheet.excuse(_ids(waiting_bodies()), ON_ITS_WAY)
    except Outage as error:
        log.warning("bus_not_searched", error=str(error), detail="Events that wait there will count as missing.")


def _dead_lettered(sheet: Worksheet) -> None:
    kept = DeadLetter.objects.filter(
        kind__in=[relay.UNSENDABLE, undeliverable.KIND], state__in=[DeadLetter.State.OPEN, DeadLetter.State.DISCARDED]
    )
    sheet.excuse(_ids(map(bytes, sheet.readable(kept).values_list("raw", flat=True).iterator(100))), DEAD_LETTERED)


def _ids(bodies: Iterable[bytes]) -> Iterator[str]:
    for body in bodies:
        with suppress(msgspec.DecodeError, ValueError, ArithmeticError, RecursionError):
            yield decode_event(body).event_id
