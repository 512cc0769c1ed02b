import threading
from contextlib import ExitStack, closing

import pytest
from azure.servicebus import ServiceBusMessage
from azure.servicebus.amqp import AmqpAnnotatedMessage
from django.db import OperationalError

from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.transports.servicebus import SUBSCRIPTION, TOPIC, link, receiver
from bunkerflow.runtime.loop import Outage
from landing import store
from landing.bus import consumer, reading
from landing.models import Landing
from tests.bunkerflow.messaging.support import altered, event, source, step_until
from tests.stand_ins.servicebus import SUBSCRIPTION_DEAD_LETTERS, Role
from tests.support.letters import current, letters, replay
from tests.support.programs import eventually

pytest_plugins = ["tests.support.brokers"]
once = pytest.mark.only_on("sqlite")

LABEL = {"schemaVersion": 1}


def message(body, **options):
    return ServiceBusMessage(body, application_properties=LABEL, **options)


def messages(*record_ids):
    return [message(event(record_id).encode()) for record_id in record_ids]


@pytest.fixture
def workers(servicebus, db):
    """One for the subscription, and one for its dead-letter queue."""
    with ExitStack() as stack:
        yield [stack.enter_context(closing(worker)) for worker in consumer.workers(1)]


@once
def test_a_batch_lands_in_one_transaction_and_is_completed_only_after_it(servicebus, workers, monkeypatch):
    servicebus.send(*messages(*range(30)))
    land, depths = store.land, []

    def land_and_look(events):
        land(events)
        depths.append(servicebus.faults.depth())

    monkeypatch.setattr(store, "land", land_and_look)
    step_until(lambda: depths, workers[0])

    assert depths == [(0, 30)]
    assert [landing.event_count for landing in Landing.objects.all()] == [30]
    assert servicebus.faults.depth().total == 0


def test_no_thread_of_the_sdk_reads_a_receiver_s_link_beside_the_consumer(servicebus):
    threads = set(threading.enumerate())
    with closing(receiver.Receiver()) as opened:
        opened.receive()
        eventually(lambda: set(threading.enumerate()) <= threads, seconds=10)


def test_what_cannot_be_read_reaches_the_operator_and_holds_up_nothing(servicebus, workers, api):
    poison = {
        b"\xff\0": "invalid_json",
        altered(schemaVersion=3): "unknown_schema_version",
        altered({"counterparty": "a\0b"}): "invalid_event",
    }
    not_bytes = AmqpAnnotatedMessage(value_body={"a": 1}, application_properties=LABEL)
    servicebus.send(
        *[message(body, message_id=f"{source()} {code}") for body, code in poison.items()], not_bytes, *messages("good")
    )

    step_until(lambda: len(letters(api)) == 4, *workers)

    stored = {bytes(letter.raw): letter for letter in DeadLetter.objects.all()}
    assert {body: stored[body].code for body in poison} == poison
    assert stored[b"\xff\0"].origin == f"subscription landing, message {source()} invalid_json"
    assert set(current(api)) == {"good"}
    assert replay(api, letters(api, code="unknown_schema_version")[0]).codes == ["unknown_schema_version"]
    assert servicebus.take() == servicebus.take(dead_letters=True) == []


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b"", ""),
        (b"[]", ""),
        (b"[" * 50_000, ""),
        (altered({"quantityMt": float("nan")}), ""),
        (altered({"quantityMt": "NaN"}), "quantityMt"),
        (altered({"quantityMt": 1e12}), "quantityMt"),
        (altered({"priceUsdPerMt": 600.00001}), "priceUsdPerMt"),
        (altered({"totalUsd": 1}), "totalUsd"),
        (altered({"port": "x" * 5000}), "port"),
        (altered({"tradedAtUtc": "0001-01-01T00:00:00+05:00"}), "tradedAtUtc"),
        (altered(occurredAtUtc="2026-08-01T08:30:00"), "occurredAtUtc"),
        (altered(sourceSystem=""), "sourceSystem"),
        (altered(revision=2**31), "revision"),
        (altered(eventId=event("another").event_id), "eventId"),
        (altered(eventType="bunker.trade.cancelled"), "eventType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_event_that_would_not_fit_the_stores_is_unreadable(body, field):
    with pytest.raises(reading.Unreadable) as refusal:
        reading.read_event(body)
    assert refusal.value.problem.field == field


def test_the_label_s_version_is_checked_too_since_a_match_all_rule_may_remain():
    assert reading.read_event(altered(), "1") == event()
    with pytest.raises(reading.Unreadable, match="schema version"):
        reading.read_event(altered(), "99")


@once
def test_an_event_that_someone_dead_lettered_on_the_bus_lands_when_replayed(servicebus, workers, api):
    servicebus.send(*messages("1"))
    with servicebus.client() as client, client.get_subscription_receiver(TOPIC, SUBSCRIPTION) as other:
        other.dead_letter_message(*other.receive_messages(1, 30), "Suspicious", "Held for a check.")

    [letter] = step_until(lambda: letters(api), workers[1])
    assert (letter["code"], letter["sourceRecordId"], current(api)) == ("dead_lettered_on_bus", "1", {})
    assert "Held for a check." in letter["details"][0]["message"]

    assert api.post("/dead-letters/replay", {"filter": {}, "dryRun": True}).data["resolved"] == 1
    assert current(api) == {}
    assert replay(api).status == 200
    assert (current(api), letters(api, state="open")) == ({"1": 1}, [])


@once
@pytest.mark.parametrize("servicebus", [{"max_deliveries": 1}], indirect=True)
def test_a_good_event_that_ran_out_of_deliveries_lands_by_itself(servicebus, workers, api):
    servicebus.send(*messages("1"))
    with closing(receiver.Receiver()) as crashing:
        eventually(crashing.receive)
    servicebus.faults.expire_locks()
    assert servicebus.faults.depth(SUBSCRIPTION_DEAD_LETTERS).total == 1

    step_until(lambda: current(api), workers[1])

    assert letters(api) == []


@once
def test_no_delivery_is_used_up_while_writes_fail(servicebus, workers, api, monkeypatch):
    def fail(events):
        raise OperationalError

    servicebus.send(*messages("1"))
    with monkeypatch.context() as patch:
        patch.setattr(store, "land", fail)
        with pytest.raises(OperationalError):
            step_until(lambda: False, workers[0])
        servicebus.send(*messages("2"))
        for _ in range(12):
            servicebus.faults.expire_locks()
            with pytest.raises(OperationalError):
                workers[0].step()
    assert [each.delivery_count for each in servicebus.faults.peek()] == [1, 0]

    step_until(lambda: not servicebus.faults.depth().total, workers[0])
    assert (set(current(api)), store.landed_count()) == ({"1", "2"}, 2)


@once
@pytest.mark.parametrize("fault", ["expire_locks", "disconnect"])
def test_a_message_that_could_not_be_completed_comes_again_to_no_effect(servicebus, workers, monkeypatch, fault):
    servicebus.send(*messages("1", "2"))
    land = store.land
    with monkeypatch.context() as patch:
        patch.setattr(store, "land", lambda events: (land(events), getattr(servicebus.faults, fault)()))
        step_until(store.landed_count, workers[0])
    assert servicebus.faults.depth().total == 2
    servicebus.faults.expire_locks()

    step_until(lambda: not servicebus.faults.depth().total, workers[0])
    assert store.landed_count() == 2


@once
def test_when_a_completion_is_throttled_only_that_message_waits(servicebus, workers, monkeypatch):
    monkeypatch.setattr(receiver, "THROTTLED_PAUSE_SECONDS", 3600)
    servicebus.send(*messages(*range(100)))
    servicebus.faults.throttle_settlements(1)
    step_until(lambda: store.landed_count() == 100, workers[0])
    servicebus.send(*messages("later"))
    step_until(lambda: store.landed_count() == 101, workers[0])

    assert servicebus.faults.depth() == (0, 1)
    assert servicebus.faults.traffic().connections == 3  # the two sends', and one receiver's


@once
def test_throttled_settlements_are_made_later_under_the_same_locks(servicebus, workers, monkeypatch):
    monkeypatch.setattr(receiver, "THROTTLED_PAUSE_SECONDS", 0)
    monkeypatch.setattr(receiver, "BATCH_MESSAGES", 5)
    servicebus.send(message(b"{"), *messages(*range(7)))
    servicebus.faults.throttle_settlements()
    step_until(lambda: store.landed_count() == 4, workers[0])
    for _ in range(3):
        workers[0].step()
    assert servicebus.faults.depth() == (3, 5)  # it takes no more than it can hold

    servicebus.faults.up()
    step_until(lambda: not servicebus.faults.depth().total, workers[0])

    [rejected] = servicebus.faults.peek(SUBSCRIPTION_DEAD_LETTERS)
    assert (rejected.properties["DeadLetterReason"], rejected.delivery_count) == ("invalid_json", 0)
    assert (store.landed_count(), servicebus.faults.traffic().connections) == (7, 2)


@once
def test_a_throttled_message_whose_lock_runs_out_comes_again_to_no_effect(servicebus, workers, monkeypatch):
    monkeypatch.setattr(receiver, "THROTTLED_PAUSE_SECONDS", 0)
    servicebus.send(*messages("1"))
    servicebus.faults.throttle_settlements(1)
    step_until(store.landed_count, workers[0])
    servicebus.faults.expire_locks()

    step_until(lambda: not servicebus.faults.depth().total, workers[0])
    assert store.landed_count() == 1


@once
def test_a_bus_that_goes_silent_before_a_batch_is_settled_holds_no_thread(servicebus, monkeypatch):
    servicebus.send(*messages("1", "2"))
    threads = set(threading.enumerate())
    with closing(receiver.Receiver()) as opened:
        deliveries = eventually(opened.receive)
        servicebus.faults.silent()
        monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.5)
        with pytest.raises(Outage, match="No answer"):
            opened.settle(deliveries, {})
    eventually(lambda: set(threading.enumerate()) <= threads, seconds=10)


@once
@pytest.mark.parametrize(("fault", "arguments"), [("silent", []), ("revoke_key", [Role.LISTEN]), ("remove_entity", [])])
def test_a_broken_bus_does_not_pass_for_an_empty_one(servicebus, workers, monkeypatch, fault, arguments):
    workers[0].step()
    getattr(servicebus.faults, fault)(*arguments)
    with monkeypatch.context() as patch:
        patch.setattr(receiver, "PROBE_WHEN_QUIET_SECONDS", 0)
        patch.setattr(link, "PATIENCE_SECONDS", 1)
        with pytest.raises(Outage, match="Service Bus, bunkerflow-events"):
            workers[0].step()

    servicebus.faults.up()
    servicebus.send(*messages("1"))
    step_until(store.landed_count, workers[0])
