import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.servicebus import ServiceBusClient, ServiceBusMessage, ServiceBusSubQueue
from azure.servicebus import exceptions as errors

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.servicebus import (
    DEAD_LETTER_QUEUE,
    SUBSCRIPTION_DEAD_LETTERS,
    TOPIC,
    Depth,
    Role,
    ServiceBusStandIn,
)
from tests.stand_ins.servicebus.connection import SASL_PROTOCOL_HEADER


@pytest.fixture
def bus(request):
    with ServiceBusStandIn(**getattr(request, "param", {})) as stand_in:
        yield stand_in


def client_for(bus, role):
    return ServiceBusClient.from_connection_string(bus.connection_string(role), retry_total=0)


@pytest.fixture
def connect(bus):
    clients = []

    def new_client(role):
        clients.append(client_for(bus, role))
        return clients[-1]

    yield new_client
    # Closing one takes the SDK half a second of waiting.
    with ThreadPoolExecutor() as pool:
        list(pool.map(ServiceBusClient.close, clients))


@pytest.fixture
def sender(connect):
    return connect(Role.SEND).get_topic_sender(TOPIC)


@pytest.fixture
def receiver(connect):
    return connect(Role.LISTEN).get_subscription_receiver(TOPIC, "landing", max_wait_time=10)


def event(message_id, body=b"{}", schema_version=1):
    return ServiceBusMessage(
        body,
        message_id=message_id,
        subject="recorded",
        correlation_id="erp:1",
        application_properties={"schemaVersion": schema_version},
    )


def stored_ids(bus):
    return [message.message_id for message in bus.peek()]


def test_a_batch_is_filtered_deduplicated_delivered_and_completed(bus, sender, receiver):
    several_frames = bytes(range(256)) * 600
    sender.send_messages([event("a", several_frames), event("a"), event("b", schema_version="1")])

    [stored] = bus.peek()
    assert (stored.message_id, stored.subject, stored.correlation_id) == ("a", "recorded", "erp:1")
    assert (stored.properties, stored.body) == ({"schemaVersion": 1}, several_frames)
    assert bus.traffic().duplicates == 1
    assert [message.message_id for message in receiver.peek_messages(5)] == ["a"]

    [received] = receiver.receive_messages()
    assert b"".join(received.body) == several_frames
    assert bus.depth() == Depth(ready=0, locked=1)
    first_lock = received.locked_until_utc
    assert receiver.renew_message_lock(received) > first_lock
    receiver.complete_message(received)
    assert bus.depth().total == 0


@pytest.mark.parametrize("bus", [{"max_deliveries": 2}], indirect=True)
def test_spent_and_rejected_messages_reach_the_dead_letter_subqueue(bus, connect, sender, receiver):
    sender.send_messages([event("spent"), event("rejected")])
    [first_try] = receiver.receive_messages()
    bus.expire_locks()
    with pytest.raises(errors.MessageLockLostError):
        receiver.complete_message(first_try)
    [second_try] = receiver.receive_messages()
    assert (second_try.message_id, second_try.delivery_count) == ("spent", 1)
    receiver.abandon_message(second_try)
    receiver.dead_letter_message(receiver.receive_messages()[0], reason="unreadable")

    drain = connect(Role.LISTEN).get_subscription_receiver(
        TOPIC, "landing", sub_queue=ServiceBusSubQueue.DEAD_LETTER, max_wait_time=10
    )
    letters = drain.receive_messages(2)
    assert [letter.dead_letter_reason for letter in letters] == ["MaxDeliveryCountExceeded", "unreadable"]
    drain.complete_message(letters[0])
    assert [letter.message_id for letter in bus.peek(SUBSCRIPTION_DEAD_LETTERS)] == ["rejected"]


@pytest.mark.parametrize("bus", [{"lock_seconds": 0.2, "duplicate_window_seconds": 0.2}], indirect=True)
def test_locks_and_the_duplicate_window_run_out(bus, sender, receiver):
    sender.send_messages(event("a"))
    assert [receiver.receive_messages()[0].delivery_count for _ in range(2)] == [0, 1]
    sender.send_messages(event("a"))
    assert stored_ids(bus) == ["a", "a"]


def test_a_key_has_only_its_own_rights(bus, connect):
    with pytest.raises(errors.ServiceBusAuthorizationError):
        connect(Role.LISTEN).get_topic_sender(TOPIC).send_messages(event("a"))
    connect(Role.DEAD_LETTER).get_queue_sender(DEAD_LETTER_QUEUE).send_messages(event("b"))
    assert stored_ids(bus) == []
    assert [message.message_id for message in bus.peek(DEAD_LETTER_QUEUE)] == ["b"]


def test_a_silent_connection_stays_silent_until_it_is_dropped(bus):
    # A bare socket, because the SDK would wait here for ever.
    bus.silent()
    with socket.create_connection((LOOPBACK, bus.port), timeout=0.2) as client:
        for end_of_turn in (bus.up, bus.disconnect):
            client.sendall(SASL_PROTOCOL_HEADER)
            with pytest.raises(TimeoutError):
                client.recv(8)
            end_of_turn()
        client.settimeout(10)
        assert client.recv(8) == b""


class TestFaults:
    """These share one sender, which the SDK is slow to open, and one namespace."""

    @pytest.fixture(scope="class")
    @classmethod
    def bus(cls):
        with ServiceBusStandIn(duplicate_window_seconds=0) as stand_in:
            yield stand_in

    @pytest.fixture(scope="class")
    @classmethod
    def sender(cls, bus):
        with client_for(bus, Role.SEND) as client:
            yield client.get_topic_sender(TOPIC)

    @pytest.mark.parametrize(
        ("fault", "arguments", "error"),
        [
            ("down", [], errors.ServiceBusConnectionError),
            ("server_busy", [], errors.ServiceBusServerBusyError),
            ("entity_full", [], errors.ServiceBusQuotaExceededError),
            ("treat_as_oversized", ["during"], errors.MessageSizeExceededError),
            ("revoke_key", [Role.SEND], errors.ServiceBusAuthenticationError),
            ("remove_entity", [TOPIC], errors.MessagingEntityNotFoundError),
        ],
    )
    def test_a_fault_refuses_sends_until_it_ends(self, bus, sender, fault, arguments, error):
        earlier = stored_ids(bus)
        sender.send_messages(event("before"))
        getattr(bus, fault)(*arguments)
        with pytest.raises(errors.ServiceBusError):
            sender.send_messages(event("during"))
        # The first failure is on the open link; this one may be on a new connection.
        with pytest.raises(error):
            sender.send_messages(event("during"))
        bus.up()
        sender.send_messages(event("after"))
        assert stored_ids(bus) == [*earlier, "before", "after"]

    @pytest.mark.parametrize("disconnect", [True, False])
    def test_a_send_whose_reply_is_lost_fails_but_is_stored(self, bus, sender, disconnect):
        earlier = stored_ids(bus)
        sender.send_messages(event("confirmed"))
        bus.lose_replies(disconnect=disconnect)
        with pytest.raises(errors.ServiceBusError):
            sender.send_messages(event("unconfirmed"), timeout=0.5)
        assert stored_ids(bus) == [*earlier, "confirmed", "unconfirmed"]

    def test_latency_is_added_to_a_round_trip(self, bus, sender):
        sender.send_messages(event("opens the link"))
        bus.set_latency(0.2)
        started = time.monotonic()
        sender.send_messages(event("delayed"))
        assert time.monotonic() - started >= 0.2
        bus.set_latency(0)
