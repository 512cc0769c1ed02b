"""One `kill -9` catches a saga before and after each call that a saga can make."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
import requests

from tests.support.orders import Orders, scripted_carrier
from tests.support.programs import eventually
from tests.support.trades import trade

CALLS = ["POST /bookings", "POST /payments", "DELETE /payments", "DELETE /bookings"]
SAGAS = {f"{moment} {call}": (moment, call) for call, moment in product(CALLS, ["before", "after"])}


class Carrier:
    """Keeps books of its own. Each saga's address names the moment at which it is left hanging."""

    def __init__(self):
        self.saga_of, self.live, self.hanging = {}, {}, set()
        self.killed = threading.Event()

    def answer(self, method, path, headers, body):
        key, call = headers["Idempotency-Key"], f"{method} /{path.split('/')[1]}"
        if call == "POST /bookings":
            self.saga_of[key[:36]] = json.loads(body)["destinationAddress"]
        saga = self.saga_of[key[:36]]
        if self._hangs(saga, "before", call):
            return None
        entry = saga, path.split("/")[1], key
        self.live[entry] = method == "POST" and self.live.get(entry, True)
        if self._hangs(saga, "after", call):
            return None
        if call == "POST /payments" and "DELETE" in saga:
            return 500, {"error": "the money is taken, but the reply says otherwise"}
        return 200, {"trackingNumber": "B-1", "paymentId": "P-1"}

    def _hangs(self, saga, moment, call):
        if self.killed.is_set() or SAGAS[saga] != (moment, call):
            return False
        self.hanging.add(saga)
        return self.killed.wait(120)


@pytest.mark.long
def test_a_saga_killed_between_any_two_steps_finishes_or_is_undone_by_itself(site):
    orders, carrier = Orders(site.api), Carrier()
    with scripted_carrier(carrier.answer) as url, ThreadPoolExecutor(len(SAGAS)) as pool:
        site.env |= {"BUNKERFLOW_CARRIER_URL": url, "BUNKERFLOW_CARRIER_TIMEOUT": "60"}
        server = site.serve()
        orders.put_stock(100)
        try:
            requests_made = [pool.submit(orders.saga, key, destinationAddress=key, trade=trade()) for key in SAGAS]
            eventually(lambda: carrier.hanging == set(SAGAS))
        finally:
            server.kill_9()
        assert all(isinstance(request.exception(60), requests.ConnectionError) for request in requests_made)
        carrier.killed.set()

        site.serve()
        paid = {key for key in SAGAS if "POST" in key}
        endings = {key: "Completed" if key in paid else "Compensated" for key in SAGAS}
        eventually(lambda: orders.stock() == (60, 0, 40))
        assert {workflow["correlationId"]: workflow["status"] for workflow in orders.all()} == endings
        for key in SAGAS:
            assert orders.saga(key, destinationAddress=key, trade=trade()).status == (200 if key in paid else 422)

    assert sorted((saga, book, is_live) for (saga, book, _), is_live in carrier.live.items()) == sorted(
        (saga, book, saga in paid) for saga in SAGAS for book in ("bookings", "payments")
    )
    assert all(workflow["projection"]["eventCount"] == workflow["version"] for workflow in orders.all())
    assert {each["sourceRecordId"] for each in site.api.all("/trades")} == {orders.of_saga(key)["id"] for key in paid}
