"""What cannot be read in the outbox is dead-lettered, and holds up nothing."""

import json
from contextlib import closing, suppress
from unittest import mock

import pyarrow as pa
import pytest
import zstandard
from django.core.management import CommandError, call_command

from bunkerflow.database import blobs
from bunkerflow.messaging import destinations, outbox, relay
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from bunkerflow.orders.models import Receipt
from bunkerflow.orders.workflow import outgoing, topics
from landing.bus import reading
from tests.bunkerflow.messaging.support import altered, event
from tests.support.letters import current, letters, replay

pytest_plugins = ["tests.support.brokers"]

POISON = {
    b"\xff\0": "invalid_json",
    b"[" * 50_000: "nesting_too_deep",
    b"{}": "invalid_event",
    altered(schemaVersion=3, deal={"side": "buy"}): "unknown_schema_version",
    b'{"schemaVersion": 3, "shape": "another"}': "unknown_schema_version",
    altered({"counterparty": "a\0b"}): "invalid_event",
    altered({"quantityMt": 1e12}): "invalid_event",
    altered(eventId="not an id"): "invalid_event",
}


def damage(entry, blob):
    OutboxEntry.objects.filter(pk=entry.pk).update(messages=blob)


def kept():
    return {bytes(letter.raw): letter.code for letter in DeadLetter.objects.all()}


@pytest.mark.parametrize("bus", ["loopback", "servicebus"])
def test_only_what_cannot_be_read_is_held_back(request, api, bus):
    servicebus = bus == "servicebus" and request.getfixturevalue("servicebus")
    sound = [event("first"), event("beside"), event("last")]
    blobs_damaged = [b"", b"garbage", blobs.pack([event("cut").encode()])[:-3], zstandard.compress(b"\x80")]
    blobs_damaged += [zstandard.compress(b"\xff" * 40), blobs.pack(pa.table({"not": ["events"] * 100}))]
    outbox.enqueue(EVENTS, [sound[0].encode()])
    for blob in blobs_damaged:
        damage(outbox.enqueue(EVENTS, [b""]), blob)
    outbox.enqueue(EVENTS, [*POISON, 7, sound[1].encode()])
    outbox.enqueue(EVENTS, [sound[2].encode()])

    with closing(relay.Relay(destinations.registered[EVENTS])) as events:
        events.step()

    assert not outbox.waiting(EVENTS).exists()
    assert kept() == POISON | dict.fromkeys(blobs_damaged, "outbox_entry_damaged") | {b"7": "invalid_event"}
    if servicebus:
        assert [each.message_id for each in servicebus.take()] == [each.event_id for each in sound]
    else:
        assert set(current(api)) == {"first", "beside", "last"}
    for dry_run in (True, False):
        outcome = api.post("/dead-letters/replay", {"filter": {}, "dryRun": dry_run}).data
        assert (outcome["resolved"], outcome["stillFailing"]) == (0, len(kept()))


@pytest.mark.parametrize("blob", [b"garbage", blobs.pack([b"garbage"]), blobs.pack([altered(schemaVersion=3)])])
def test_nothing_that_reads_the_outbox_fails_on_it(api, blob):
    with mock.patch.object(relay, "deliver_now"):
        api.push("1", "desk")
    damage(OutboxEntry.objects.get(), blob)

    for _ in ("while it waits", "once it is a dead letter"):
        assert api.get("/trades/desk/1").status == 200
        call_command("prune", "--days", "0")
        with suppress(CommandError, SystemExit):  # its verdict is not the point
            call_command("reconcile")
        relay.drain(EVENTS)

    assert api.push("1", "desk", counterparty="Another").data["outcome"] == "Amended"
    assert (set(current(api)), len(letters(api))) == ({"1"}, 1)


def test_a_repair_makes_the_events_of_a_damaged_entry_again(api):
    with mock.patch.object(relay, "deliver_now"):
        api.push("1", "desk")
    damage(OutboxEntry.objects.get(), b"garbage")
    relay.drain(EVENTS)

    call_command("reconcile", "--repair")

    assert current(api) == {"1": 1000}


def test_a_letter_of_a_later_schema_lands_when_replayed_by_a_release_that_reads_it(api, monkeypatch):
    outbox.enqueue(EVENTS, [altered(schemaVersion=3)])
    relay.drain(EVENTS)
    assert replay(api).codes == ["unknown_schema_version"]

    monkeypatch.setattr(reading, "_VERSIONS", (1, 2, 3))
    monkeypatch.setattr("bunkerflow.contract.events.SCHEMA_VERSION", 3)
    assert (replay(api).status, current(api)) == (200, {"1": 1})


@pytest.mark.parametrize("text", ["GdaÅ„sk", "NULL", "two\u2028lines", " padded\u2003", "燃" * 200])
def test_text_that_was_once_accepted_lands_whatever_the_pipeline_says_now(text):
    queued_event = event(text, counterparty=text)
    assert reading.read_queued(queued_event.encode()) == reading.read_event(queued_event.encode()) == queued_event


def order_event(**changes):
    workflow = "0b9d6a0e-6f2c-4f0e-9a57-3c1f6f7f2a11"
    return json.dumps({"eventId": "1", "eventType": "WorkflowCreated.v1", "workflowId": workflow} | changes).encode()


def test_the_same_holds_for_order_events(db):
    poison = {
        b"{": "invalid_json",
        b"[]": "invalid_event",
        order_event(eventId=None): "invalid_event",
        order_event(eventType="ResourceReserved.v1"): "invalid_event",
        order_event(eventId="2", eventType="WorkflowCreated.v2"): "unknown_schema_version",
    }
    damage(outbox.enqueue(topics.DESTINATION, [b""]), b"garbage")
    outbox.enqueue(topics.DESTINATION, [*poison, order_event()])

    assert relay.drain(topics.DESTINATION)

    assert kept() == poison | {b"garbage": "outbox_entry_damaged"}
    assert [receipt.event_id for receipt in Receipt.objects.all()] == ["1"]
    assert outgoing.read(order_event()) == order_event()
