"""Which way each destination goes. The database knows, so a process that lacks a broker's setting cannot bypass it."""

from collections.abc import Iterable

import structlog
from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.database import schema
from bunkerflow.messaging import destinations, outbox
from bunkerflow.messaging.destinations import Destination
from bunkerflow.messaging.models import BrokerRoute

log = structlog.get_logger(__name__)


def join() -> None:
    """Migrates, and records the brokers that this process's settings ask for. Call it before any work."""
    schema.migrate()
    for destination in destinations.registered.values():
        record(destination)


def record(destination: Destination) -> None:
    if destination.switched_on_by and BrokerRoute.objects.get_or_create(destination=destination.name)[1]:
        log.info("broker_switched_on", destination=destination.name, setting=destination.switched_on_by)


@transaction.atomic
def use_loopback(chosen: Iterable[Destination], actor: str) -> None:
    """Forgets their brokers, until a process that has the setting starts or relays."""
    for destination in chosen:
        if destination.route.delete()[0]:
            trail.record(actor, "use loopback", f"destination {destination.name}", before="broker", after="loopback")
        if not destination.subscriber:
            # Notices: nothing would ever take them, and their letters are stored.
            outbox.waiting(destination.name).delete()
