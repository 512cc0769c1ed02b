"""Running workers a step at a time, in the test's own thread, and events to send."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from zlib import crc32

from bunkerflow.contract.events import Channel, Event
from bunkerflow.contract.fields import Payload
from bunkerflow.runtime.loop import Outage
from tests.support.programs import eventually

_MOMENT = datetime(2026, 8, 1, 8, 30, tzinfo=UTC)


def step_until(condition, *workers):
    """Outlasts an outage, as the worker loop does."""

    def turn():
        for worker in workers:
            with suppress(Outage):
                worker.step()
        return condition()

    return eventually(turn)


def source():
    """This test's own, since a real topic would drop the events that an earlier test had sent too."""
    return f"desk-{os.getpid()}-{crc32(os.environ.get('PYTEST_CURRENT_TEST', '').encode())}"


def event(record_id="1", revision=1, counterparty="Skagen Marine Fuels"):
    """Its quantity is its revision."""
    amounts = Decimal(revision), Decimal(600)
    payload = Payload("T-1", "9074729", "SGSIN", "VLSFO", *amounts, counterparty, _MOMENT, Decimal(600 * revision))
    return Event.of(source(), str(record_id), revision, payload, Channel.API, _MOMENT)


def altered(payload=(), **changes):
    """The body of `event()`, with changes to its JSON."""
    document = json.loads(event().encode())
    document["payload"].update(payload)
    return json.dumps(document | changes).encode()
