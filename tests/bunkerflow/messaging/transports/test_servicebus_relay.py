import json
import threading
from contextlib import closing

import pytest

from bunkerflow.messaging import destinations, outbox, relay
from bunkerflow.messaging.destinations import DEAD_LETTERS, EVENTS
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.servicebus import link, sender
from bunkerflow.runtime.loop import Outage
from tests.bunkerflow.messaging.support import event, source, step_until
from tests.stand_ins.servicebus import Role
from tests.support.letters import deliver, letters, replay
from tests.support.programs import eventually
from tests.support.trades import trade

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("sqlite")

DEPTH = 'bunkerflow_outbox_depth{destination="events"}'


@pytest.fixture
def events(servicebus, db):
    with closing(relay.Relay(destinations.registered[EVENTS])) as made:
        yield made


@pytest.fixture
def notices(servicebus, db):
    with closing(relay.Relay(destinations.registered[DEAD_LETTERS])) as made:
        yield made


def enqueue(*events):
    outbox.enqueue(EVENTS, [each.encode() for each in events])
    return [each.event_id for each in events]


def ids(servicebus):
    return [message.message_id for message in servicebus.take()]


def test_a_message_has_the_contract_s_id_and_properties(servicebus, events, api):
    receipt = api.push("A-1", source()).data
    assert api.all("/events") == []

    events.step()

    [message] = servicebus.take()
    assert (message.message_id, message.correlation_id) == (receipt["eventId"], f"{source()}:A-1")
    assert (message.subject, message.content_type) == ("bunker.trade.recorded", "application/json")
    properties = {b"sourceSystem": source().encode(), b"channel": b"Api", b"schemaVersion": 1}
    assert message.application_properties == properties
    assert json.loads(b"".join(message.body))["payload"]["totalUsd"] == 600_000


def test_a_backlog_larger_than_one_batch_goes_in_few_sends_and_in_order(servicebus, events):
    sent = enqueue(*map(event, range(450)))  # about a batch and a half
    events.step()
    assert [each.message_id for each in servicebus.faults.peek()] == sent
    assert servicebus.faults.traffic().sends == 2


def test_a_batch_that_is_filled_to_the_brim_is_not_refused(servicebus):
    with closing(sender.notices()) as queue:
        for spare in range(0, 200, 8):
            assert queue.send([Message(letter * (128 * 1024 - spare)) for letter in (b"a", b"b")]) == []
    assert servicebus.faults.traffic().refused_sends == 0
    assert servicebus.faults.traffic().connections == 1


@pytest.mark.parametrize(
    ("fault", "arguments", "named"),
    [
        ("down", [], "bunkerflow-events"),
        ("server_busy", [], "bunkerflow-events"),
        ("entity_full", [], "It is full"),
        ("remove_entity", [], "Check that it exists"),
        ("revoke_key", [Role.SEND], "SERVICEBUS_SEND"),
    ],
)
def test_an_outage_is_named_and_dead_letters_nothing(servicebus, events, api, fault, arguments, named):
    sent = enqueue(event("before"))
    events.step()
    getattr(servicebus.faults, fault)(*arguments)
    sent += enqueue(event("during"))

    for _ in range(2):
        with pytest.raises(Outage) as outage:
            events.step()
    assert named in str(outage.value)
    assert "SharedAccess" not in str(outage.value)
    assert (api.metric(DEPTH), api.metric("bunkerflow_publish_retries_total")) == (1, 2)

    servicebus.faults.up()
    events.step()
    assert ([each.message_id for each in servicebus.faults.peek()], letters(api)) == (sent, [])


@pytest.mark.parametrize("is_open", [False, True])
def test_a_silent_bus_holds_neither_the_relay_nor_a_thread(servicebus, events, monkeypatch, is_open):
    sent = enqueue(event("1")) if is_open else []
    events.step()
    threads = set(threading.enumerate())
    servicebus.faults.silent()
    sent += enqueue(event("2"))

    with monkeypatch.context() as patch:
        patch.setattr(link, "PATIENCE_SECONDS", 0.5)
        with pytest.raises(Outage, match=r"No answer in 0\.5 seconds"):
            events.step()
    eventually(lambda: set(threading.enumerate()) <= threads, seconds=10)

    servicebus.faults.up()
    events.step()
    assert [each.message_id for each in servicebus.faults.peek()] == sent


def test_a_send_whose_reply_is_lost_is_repeated_under_the_same_id(servicebus, events):
    servicebus.faults.lose_replies()
    sent = enqueue(event("1"), event("2"))
    with pytest.raises(Outage):
        events.step()
    events.step()
    assert [each.message_id for each in servicebus.faults.peek()] == sent
    assert servicebus.faults.traffic().duplicates == 2


@pytest.mark.parametrize("servicebus", [{"max_message_bytes": 4096}], indirect=True)
@pytest.mark.parametrize("refusals", [1, 2])
def test_a_throttled_backlog_goes_on_from_where_it_was(servicebus, events, monkeypatch, refusals):
    monkeypatch.setattr(sender, "THROTTLED_PAUSE_SECONDS", 0)
    hand_over = sender._hand_over

    def throttle_after_each_batch(*arguments):
        hand_over(*arguments)
        servicebus.faults.server_busy(refusals)

    monkeypatch.setattr(sender, "_hand_over", throttle_after_each_batch)
    sent = enqueue(*map(event, range(12)))

    step_until(lambda: not outbox.waiting(EVENTS).exists(), events)

    assert [each.message_id for each in servicebus.faults.peek()] == sent
    assert servicebus.faults.traffic().duplicates == 0
    assert outbox.OutboxEntry.objects.get().attempts == (1 if refusals == 1 else 3)


def test_a_link_is_made_anew_before_the_service_closes_it_as_idle(servicebus, monkeypatch):
    monkeypatch.setattr(link, "_RENEW_WHEN_IDLE_SECONDS", 0)
    with closing(sender.events()) as transport:
        transport.send([Message(event("1").encode())])
        servicebus.faults.disconnect()
        assert transport.send([Message(event("2").encode())]) == []


def test_only_what_can_never_be_sent_becomes_a_dead_letter(servicebus, events, notices, api):
    large = event("large").encode() + b" " * 300_000
    outbox.enqueue(EVENTS, [event("1").encode(), large, b"not an event", event("2").encode()])

    events.step()
    notices.step()

    assert ids(servicebus) == [event("1").event_id, event("2").event_id]
    stored = DeadLetter.objects.order_by("id")
    assert [(each.code, bytes(each.raw)) for each in stored] == [
        ("message_too_large", large),
        ("invalid_json", b"not an event"),
    ]
    announced = [json.loads(b"".join(each.body))["record"] for each in servicebus.take(queue=True)]
    assert [record["truncated"] for record in announced] == [True, False]


def test_a_message_that_the_service_refuses_is_found_in_its_batch_and_can_be_replayed(servicebus, events, api):
    sent = enqueue(*map(event, range(9)))
    servicebus.faults.treat_as_oversized(refused := sent.pop(5))
    events.step()
    assert [each.message_id for each in servicebus.faults.peek()] == sent

    servicebus.faults.down()
    assert replay(api).codes == ["bus_unavailable"]
    servicebus.faults.up()
    assert replay(api).status == 200
    assert servicebus.faults.peek()[-1].message_id.startswith(f"{refused}:")
    assert letters(api, state="open") == []


def test_each_new_dead_letter_is_announced_once_with_the_queue_s_own_key(servicebus, notices):
    bad = trade(sourceRecordId="1", vesselImo="9074728")
    deliver(bad)
    deliver(bad, bad | {"port": "nowhere"})

    notices.step()

    first, second = (json.loads(b"".join(each.body)) for each in servicebus.take(queue=True))
    assert list(first) == ["record", "reason", "detail", "deadLetteredAtUtc"]
    assert (first["record"]["fields"], first["reason"]) == (bad, "validation_failed")
    assert "vesselImo" in first["detail"]
    assert second["record"]["fields"]["port"] == "nowhere"


def test_notices_wait_for_room_in_a_full_queue(servicebus, notices):
    deliver(trade(sourceRecordId="1", port=None))
    servicebus.faults.entity_full(1)
    with pytest.raises(Outage, match=r"bunkerflow-deadletter.*It is full"):
        notices.step()
    notices.step()
    assert len(servicebus.take(queue=True)) == 1


def test_with_only_the_topic_s_key_events_flow_and_notices_wait(servicebus, settings, db):
    settings.SERVICEBUS_DEADLETTER = servicebus.faults.connection_string(Role.SEND)
    deliver(trade(sourceRecordId="1"), trade(sourceRecordId="2", port=None))
    workers = {worker.name: worker for worker in relay.workers()}

    with closing(workers["relay events"]) as events:
        events.step()
    with pytest.raises(Outage, match="SERVICEBUS_DEADLETTER needs a connection string for bunkerflow-deadletter"):
        workers["relay dead-letters"].step()

    assert (servicebus.faults.depth().total, outbox.waiting(DEAD_LETTERS).count()) == (1, 1)
