import json
from functools import partial
from itertools import count, permutations
from uuid import uuid4

import pytest

from bunkerflow.messaging.streams import StreamMessage
from bunkerflow.orders.models import Event, Projection, Receipt
from bunkerflow.orders.workflow import inbox, topics
from tests.support.orders import race

OFFSETS = count()


def message(value, offset=None, timestamp=1):
    value = json.dumps(value).encode() if isinstance(value, dict) else value
    return StreamMessage(topics.WORKFLOW_TOPIC, 0, next(OFFSETS) if offset is None else offset, timestamp, None, value)


def consume(*values):
    inbox.from_kafka([message(value) for value in values])


def emitted(id):
    return [json.loads(bytes(event.body)) for event in Event.objects.filter(workflow=id)]


@pytest.fixture
def in_transit(orders, settings):
    """A reserved workflow whose three events wait in the outbox, and those events."""
    settings.KAFKA_BOOTSTRAP_SERVERS = ["never-called.invalid:9092"]
    id = orders.reserved()
    assert orders.get(id)["projection"] == {"eventCount": 0, "lastEventType": None}
    return id, emitted(id)


def test_the_order_of_arrival_does_not_matter(orders, in_transit):
    id, events = in_transit
    for order in permutations(events):
        Receipt.objects.all().delete()
        Projection.objects.all().delete()
        for event in order:
            consume(event)
        assert orders.get(id)["projection"] == {"eventCount": 3, "lastEventType": "ResourceReserved.v1"}


def test_the_same_event_at_a_new_offset_has_no_second_effect(orders, in_transit):
    id, events = in_transit
    consume(*events, events[0])
    consume(*(json.dumps(event, sort_keys=True, indent=1).encode() for event in events))
    assert (orders.get(id)["projection"]["eventCount"], Receipt.objects.count()) == (3, 3)
    assert orders.api.all("/dead-letters") == []


def test_consumers_that_overlap_count_each_event_once(orders, in_transit):
    for id in [in_transit[0], orders.reserved(), orders.reserved()]:
        race([partial(consume, event) for event in emitted(id) * 2])
        assert orders.get(id)["projection"] == {"eventCount": 3, "lastEventType": "ResourceReserved.v1"}


def test_a_receipt_never_commits_without_its_projection(in_transit, monkeypatch):
    monkeypatch.setattr(inbox, "save_projections", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        consume(*in_transit[1])
    assert not Receipt.objects.exists()


def test_json_without_an_event_id_gets_a_receipt_by_its_offset(orders, in_transit):
    id, _ = in_transit
    values = [{"workflowId": id}, {"workflowId": id}, {"eventId": None}, b"[1]", b"7", None]
    batch = [message(value, offset) for offset, value in enumerate(values)]
    inbox.from_kafka(batch)
    inbox.from_kafka(batch)
    assert Receipt.objects.count() == 6
    inbox.from_kafka([message(b"[2]", 0, timestamp=2)])  # the topic was made again
    assert (Receipt.objects.count(), Projection.objects.count(), orders.api.all("/dead-letters")) == (7, 0, [])


def test_another_systems_events_need_only_an_id(orders):
    foreign = {"eventId": "a", "workflowId": str(uuid4()), "eventType": "\0", "version": "9" * 30}
    consume(foreign, {"eventId": 7}, {"eventId": "c", "workflowId": "order 7", "version": [1]})
    assert (Receipt.objects.count(), Projection.objects.get().event_count) == (3, 1)
    consume(foreign | {"version": 2})
    assert [letter["code"] for letter in orders.api.all("/dead-letters")] == ["event_conflict"]


def test_poison_is_dead_lettered_once_and_the_rest_goes_on(orders, in_transit):
    id, events = in_transit
    poison = {
        b"{": "invalid_json",
        b"": "invalid_json",
        b'{"eventId":"a","x":"\xff"}': "invalid_json",
        b'{"eventId":"a","x":NaN}': "invalid_json",
        b'{"eventId":"a","eventId":"b"}': "repeated_name",
        b"[" * 5000 + b"]" * 5000: "nesting_too_deep",
        b'{"eventId":"\\u0000"}': "invalid_event_id",
        b'{"eventId":"\\ud800"}': "invalid_event_id",
        b'{"eventId":{}}': "invalid_event_id",
        json.dumps({"eventId": "x" * 5000}).encode(): "invalid_event_id",
        # Ahead of the true event, which must still win.
        json.dumps(events[2] | {"quantity": 11}).encode(): "event_conflict",
    }
    for _ in range(2):
        consume(*poison, *events)
    letters = orders.api.all("/dead-letters")[::-1]
    assert [(each["code"], each["timesSeen"]) for each in letters] == [(code, 2) for code in poison.values()]
    assert orders.get(id)["projection"]["eventCount"] == 3

    conflict = f"/dead-letters/{letters[-1]['id']}"
    assert orders.api.post(f"{conflict}/replay").error["code"] == "event_conflict"
    assert orders.api.post(f"{conflict}/discard", {"reason": "forged"}).data["state"] == "discarded"
    assert orders.api.post("/dead-letters/replay", {}).data["stillFailing"] == len(poison) - 1


def test_a_letter_whose_cause_is_gone_can_be_replayed(orders):
    consume({"eventId": "a", "try": 1}, {"eventId": "a", "try": 2})
    Receipt.objects.all().delete()
    [letter] = orders.api.all("/dead-letters")
    assert orders.api.post(f"/dead-letters/{letter['id']}/replay", {"dryRun": True}).status == 200
    assert not Receipt.objects.exists()
    assert orders.api.post(f"/dead-letters/{letter['id']}/replay").data["state"] == "resolved"
    assert Receipt.objects.count() == 1
