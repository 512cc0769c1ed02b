"""Every kind of dead letter, made by its own maker and replayed from its page."""

import json

import pytest

from bunkerflow.contract.events import Channel
from bunkerflow.messaging import relay, replays
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.transports import Delivery, Refusal
from bunkerflow.messaging.transports.loopback import Loopback
from bunkerflow.orders.workflow import inbox
from bunkerflow.runtime.loop import Outage
from landing.bus import undeliverable as bus_letters
from tests.bunkerflow.orders.conftest import (
    carrier,  # noqa: F401
    orders,  # noqa: F401
)
from tests.landing.console.support import address, open_letter, reject
from tests.support.letters import current, deliver, letters
from tests.support.trades import trade

pytestmark = pytest.mark.only_on("sqlite")


def test_no_kind_is_left_out_here():
    assert set(replays.handlers) == {"unsendable", "undeliverable", "dispatch", "order_event"}


def test_an_unreadable_kafka_message_is_written_anew(api, operator):
    deliver(b'{"port": SGSIN', channel=Channel.STREAM)

    assert "Not valid JSON" in operator.submit(open_letter(api), json="{'port'}").text
    assert "Accepted as revision 1" in operator.submit(open_letter(api), json=json.dumps(trade())).text
    assert api.all("/events")[0]["channel"] == "Stream"


def refuse_all(monkeypatch):
    def send(self, messages):
        return [Refusal(message, "message_too_large", "It is too large.") for message in messages]

    monkeypatch.setattr(Loopback, "send", send)
    monkeypatch.setattr(relay, "deliver_now", lambda name, *_, **__: relay.drain(name))  # so none is handed over


def test_a_message_that_the_relay_could_not_send(api, operator, monkeypatch):
    with monkeypatch.context() as patch:
        refuse_all(patch)
        api.push()
        assert "It still fails. It is too large." in operator.submit(open_letter(api)).text

    assert "It was sent again" in operator.submit(open_letter(api)).text
    assert current(api) == {"1": 1000}


def test_a_bus_that_is_away_is_asked_once_for_many_letters(api, operator, monkeypatch):
    refuse_all(monkeypatch)
    reject(3)
    calls = []

    def away(self, messages):
        calls.append(messages)
        raise Outage("The bus is away.")

    monkeypatch.setattr(Loopback, "send", away)
    page = operator.run(operator.post("mend/?kind=unsendable", fix="replay"))

    assert ("3 × bus_unavailable The bus is away." in page.text, len(calls)) == (True, 1)


def test_an_event_from_the_subscriptions_queue(api, operator, monkeypatch):
    monkeypatch.setattr(relay, "deliver_now", lambda *_, **__: None)
    api.push()
    (body,) = OutboxEntry.objects.get().bodies
    bus_letters.drain([Delivery(each, "id", "1", "SetAside", "", None) for each in (body, b"{}")])
    sound, junk = letters(api)

    assert "would land" in operator.submit(sound, "preview").text
    assert current(api) == {}
    assert "landed" in operator.submit(sound).text
    assert "It still fails. This is not an event" in operator.submit(junk).text
    assert current(api) == {"1": 1000}


def test_a_dispatch_that_the_carrier_failed(api, operator, orders, carrier):  # noqa: F811
    orders.dispatch(orders.reserved(), "AlwaysFail500")

    assert "Follow this trade" not in operator.get(address(open_letter(api))).text
    assert "The carrier booked it" in operator.submit(open_letter(api)).text
    assert carrier.states() == ["confirmed"]


def test_an_order_event_that_cannot_be_read(api, operator):
    inbox.from_loopback([b"{"])

    assert "It still fails. Not valid JSON" in operator.submit(open_letter(api)).text
