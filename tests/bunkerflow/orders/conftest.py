"""Pytest may load this before Django is set up, so the product is imported inside the fixtures."""

import threading
from contextlib import ExitStack

import pytest
import requests
from django.db.models.functions import Now

from tests.support.api import Api
from tests.support.orders import Orders, scripted_carrier


@pytest.fixture
def orders(api, request):
    """With 100 tonnes in stock. Whatever the test does, stock and projections must add up afterwards."""
    from bunkerflow.orders import consistency

    orders = Orders(api)
    orders.put_stock(100)
    yield orders
    if "damage" not in request.fixturenames:
        assert list(consistency.discrepancies()) == []


@pytest.fixture
def damage():
    """Says that a test leaves discrepancies on purpose."""


class Carrier:
    """The simulated carrier, over HTTP. The pauses between attempts are noted instead of taken."""

    def __init__(self, url, settings, stack):
        self.url, self._settings, self._stack = url, settings, stack
        self.pauses = []

    def states(self, book="bookings"):
        return [entry["state"] for entry in self._entries(book)]

    def calls(self):
        return sum(entry["calls"] for book in ("bookings", "payments") for entry in self._entries(book))

    def intercept(self, answer):
        """`answer(call, forward)` replies in its place. `call` is like "POST /bookings"."""

        def relay(method, path, headers, body):
            def forward():
                with requests.Session() as session:
                    session.trust_env = False
                    reply = session.request(method, self.url + path, data=body, headers=dict(headers), timeout=30)
                return reply.status_code, reply.content

            return answer(f"{method} /{path.split('/')[1]}", forward)

        self._settings.BUNKERFLOW_CARRIER_URL = self._stack.enter_context(scripted_carrier(relay))

    def fail(self, *calls):
        self.intercept(lambda call, forward: (500, {"error": "down"}) if call in calls else forward())

    def heal(self):
        self._settings.BUNKERFLOW_CARRIER_URL = self.url

    def _entries(self, book):
        return reversed(Api.at(self.url).get(f"/{book}").json)


@pytest.fixture
def carrier(db, settings, monkeypatch):
    from sources.carrier import server

    with ExitStack() as stack:
        listening = stack.enter_context(server.listen())
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(listening.shutdown)
        url = f"http://127.0.0.1:{listening.server_port}"
        settings.BUNKERFLOW_DEMO_URL = settings.BUNKERFLOW_CARRIER_URL = url
        carrier = Carrier(url, settings, stack)
        monkeypatch.setattr("bunkerflow.orders.carrier.client.sleep", carrier.pauses.append)
        yield carrier


@pytest.fixture
def sweep(db):
    """A sweep at a time when every pause is over."""
    from bunkerflow.orders.models import Breaker, Step
    from bunkerflow.orders.workflow import runner

    def later():
        Step.objects.update(due_at=Now())
        Breaker.objects.update(open_until=Now())
        runner.sweep()

    return later
