"""A process that lacks a broker's setting, beside others that have it."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import override_settings
from django.utils import timezone

from bunkerflow.messaging import destinations, outbox, relay, routes, unsendable
from bunkerflow.messaging.destinations import DEAD_LETTERS, EVENTS
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.transports import Message, Refusal
from bunkerflow.orders.models import Receipt
from bunkerflow.orders.workflow import topics
from bunkerflow.runtime import roles
from tests.bunkerflow.messaging.support import event
from tests.support.letters import current, replay

NEVER_CALLED = "Endpoint=sb://127.0.0.1;SharedAccessKeyName=none;SharedAccessKey=none"


@contextmanager
def another_process(**settings):
    with override_settings(**settings):
        routes.join()
        yield


def started_with(**settings):
    with another_process(**settings):
        pass


def run_relays():
    return [worker.step() for worker in relay.workers()]


@pytest.mark.parametrize("setting", ["SERVICEBUS_SEND", "SERVICEBUS_LISTEN"])
def test_it_only_queues_events_until_told_to_use_loopback(api, setting, caplog):
    started_with(**{setting: NEVER_CALLED})

    assert api.push("1").status == 202
    roles.catch_up()
    assert not any(run_relays())
    assert (current(api), outbox.waiting(EVENTS).count()) == ({}, 1)
    assert "wait for a relay that has SERVICEBUS_SEND" in caplog.text

    call_command("use_loopback", "events")
    run_relays()
    api.push("2")
    assert set(current(api)) == {"1", "2"}


def test_it_only_queues_order_events(api):
    started_with(KAFKA_BOOTSTRAP_SERVERS=["127.0.0.1:1"])

    assert api.post("/api/v1/workflows", {"correlationId": "1", "payload": {}}).status == 200
    run_relays()
    assert (Receipt.objects.count(), outbox.waiting(topics.DESTINATION).count()) == (0, 1)

    call_command("use_loopback", "orders")
    run_relays()
    assert Receipt.objects.count() == 1


def test_it_queues_the_notices_of_its_dead_letters(api):
    api.push("1", port=None)
    assert not outbox.waiting(DEAD_LETTERS).exists()

    started_with(SERVICEBUS_DEADLETTER=NEVER_CALLED)
    api.push("2", port=None)
    assert outbox.waiting(DEAD_LETTERS).count() == 1

    call_command("use_loopback", "dead-letters")
    api.push("3", port=None)
    assert not outbox.waiting(DEAD_LETTERS).exists()


def test_its_replay_of_a_refused_message_goes_through_the_bus_too(api):
    unsendable.record(destinations.registered[EVENTS], [Refusal(Message(event().encode()), "message_too_large", "")])
    started_with(SERVICEBUS_SEND=NEVER_CALLED)

    assert replay(api).status == 200
    assert (current(api), outbox.waiting(EVENTS).get().bodies) == ({}, [event().encode()])


def test_a_delivery_under_way_does_not_take_what_was_queued_for_the_broker(api):
    loopback = relay.Relay(destinations.registered[EVENTS])
    with another_process(SERVICEBUS_SEND=NEVER_CALLED):
        api.push("1")
    loopback.deliver(outbox.waiting(EVENTS))
    assert current(api) == {}


def test_a_backlog_that_no_relay_takes_says_what_to_do_once(api, caplog):
    started_with(SERVICEBUS_SEND=NEVER_CALLED)
    api.push("1")
    OutboxEntry.objects.update(created_at=timezone.now() - timedelta(minutes=1))

    run_relays()
    run_relays()

    assert "bunkerflow use_loopback events" in OutboxEntry.objects.get().last_error
    assert caplog.text.count("outbox_unattended") == 1


def test_loopback_is_refused_with_the_setting_and_undone_by_a_relay_that_has_it(db):
    events = destinations.registered[EVENTS]
    with another_process(SERVICEBUS_SEND=NEVER_CALLED), pytest.raises(CommandError, match="SERVICEBUS_SEND is set"):
        call_command("use_loopback", "events")
    call_command("use_loopback", "events")
    assert events.is_loopback

    with override_settings(SERVICEBUS_SEND=NEVER_CALLED):
        relay.Relay(events).step()
    assert not events.is_loopback
