from contextlib import closing

import pytest

from bunkerflow.messaging import destinations, relay
from landing.bus import roles
from landing.lake import writer
from landing.reconcile import transit
from tests.support.programs import eventually

pytest_plugins = ["tests.support.brokers"]
pytestmark = pytest.mark.only_on("postgres")


@pytest.fixture
def publish(db, servicebus, monkeypatch):
    monkeypatch.setattr(transit, "_SETTLE_SECONDS", 0)
    with closing(relay.Relay(destinations.registered[destinations.EVENTS])) as sender:
        yield sender.step


def test_a_message_dropped_on_the_bus_is_named_and_sent_again(api, command, servicebus, publish):
    dropped = api.push("dropped").data["eventId"]
    publish()
    assert len(servicebus.take()) == 1
    api.push("waiting")
    publish()

    report = command("reconcile", "--json").json
    assert ({each["eventId"] for each in report["findings"]}, report["onTheirWay"]) == ({dropped}, 1)
    assert command("reconcile", "--repair", "--json").json["repairs"]["published"] == 1

    publish()
    consumer = roles.workers(1)[0]
    eventually(lambda: [consumer.step(), len(api.all("/events"))][1] == 2)
    consumer.close()
    writer.FOLLOWER.step()
    report = command("reconcile", "--json").json
    assert (report["ok"], report["onTheirWay"], report["lake"]["events"]) == (True, 0, 2)


def test_a_message_that_the_bus_refused_counts_as_dead_lettered(api, command, servicebus, publish):
    servicebus.faults.treat_as_oversized(api.push().data["eventId"])
    publish()
    report = command("reconcile", "--json").json
    assert (report["ok"], report["deadLettered"]) == (True, 1)
