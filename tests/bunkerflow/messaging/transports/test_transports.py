"""What holds from the outbox to the query store, whichever bus lies between."""

from contextlib import ExitStack, closing

import pytest

from bunkerflow.messaging import destinations, outbox, relay
from bunkerflow.messaging.destinations import EVENTS
from landing.bus import roles
from landing.models import LandedEvent
from tests.bunkerflow.messaging.support import event, step_until
from tests.support.letters import current

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("postgres")


@pytest.fixture(params=["loopback", "servicebus"])
def deliver(request, db):
    """Puts events in the outbox, and returns once an event sent after them has landed."""
    if request.param == "servicebus":
        request.getfixturevalue("servicebus")
    with ExitStack() as stack:
        workers = [relay.Relay(destinations.registered[EVENTS]), *roles.workers(1)[:1]]
        for worker in workers:
            stack.enter_context(closing(worker))

        def deliver(*events, **options):
            outbox.enqueue(EVENTS, [each.encode() for each in events], **options)
            last = event(f"marker {outbox.OutboxEntry.objects.count()}")
            outbox.enqueue(EVENTS, [last.encode()])
            step_until(LandedEvent.objects.filter(event_id=last.event_id).exists, *workers)

        yield deliver


def landed():
    rows = LandedEvent.objects.exclude(source_record_id__startswith="marker")
    return sorted((row.to_event() for row in rows), key=lambda each: (each.source_record_id, each.revision))


def test_events_arrive_as_they_left(deliver):
    events = [event(f"{number:03}", counterparty="Ærø 燃料 'A\"S\\") for number in range(250)]
    events.append(event("燃" * 200))
    deliver(*events)
    assert landed() == events
    assert not outbox.waiting(EVENTS).exists()


def test_a_repeat_has_no_effect_and_a_resend_restores_what_was_lost(deliver, api):
    deliver(event("1"), event("1"), event("2"))
    LandedEvent.objects.filter(source_record_id="2").delete()
    deliver(event("1"), event("2"), is_resend=True)
    assert landed() == [event("1"), event("2")]


def test_revisions_may_arrive_in_any_order(deliver, api):
    for revision in (2, 3, 1):
        deliver(event("1", revision))
    assert [each.revision for each in landed()] == [1, 2, 3]
    assert current(api)["1"] == 3
