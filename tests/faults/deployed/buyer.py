"""Orders beside the trades, and the checker's seventh promise."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal

import requests

_STOCK, _TONNES = "/api/v1/resources/TEST-VLSFO", 1_000_000
_ENDINGS = {200: "Completed", 422: "Compensated"}


class Buyer:
    """Runs one saga after another, and repeats each under its key until it is told the ending."""

    def __init__(self, api):
        self._api = api
        self._quantities, self._told = {}, {}
        self._witnessed = []
        assert api.request("PUT", _STOCK, {"name": "For the fault tests", "available": _TONNES}).status == 200

    @property
    def orders(self):
        return len(self._told)

    @contextmanager
    def buying(self, seed, pause):
        stopping = threading.Event()
        with ThreadPoolExecutor() as pool:
            buying = pool.submit(self._buy, random.Random(seed), stopping, pause)
            try:
                yield
            finally:
                stopping.set()
            buying.result()

    def broken_promises(self):
        workflows = {each["correlationId"]: each for each in self._api.all("/api/v1/workflows")}
        for key, ending in self._told.items():
            if workflows.get(key, {}).get("status") != ending:
                yield 1, f"the order {key} was said to be {ending}"
        for key, workflow in workflows.items():
            if key not in self._quantities:
                yield 3, f"the order {key}"
            if workflow["status"] not in _ENDINGS.values():
                yield 6, f"the order {key} is still {workflow['status']}"
            if workflow["projection"]["eventCount"] != workflow["version"]:
                yield (
                    7,
                    f"the order {key} has {workflow['version']} events, and the projection {workflow['projection']}",
                )
        sold = sum(self._quantities.get(key, 0) for key, each in workflows.items() if each["status"] == "Completed")
        stock = self._api.get(_STOCK).data
        if _amounts(stock) != [_TONNES - sold, 0, sold]:
            yield 7, f"{sold} t were sold, and the stock is {stock}"
        yield from self._witnessed

    def _buy(self, dice, stopping, pause):
        order = None
        while not stopping.wait(pause):
            order = order or self._next_order(dice)
            try:
                reply, stock = self._api.post("/api/v1/workflows/saga", order), self._api.get(_STOCK)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                continue
            if stock.status == 200 and (min(amounts := _amounts(stock.data)) < 0 or sum(amounts) != _TONNES):
                self._witnessed.append((7, f"the stock was {stock.data}"))
            if reply.status != 503:
                assert reply.status in _ENDINGS, reply.json
                self._told[order["correlationId"]], order = _ENDINGS[reply.status], None

    def _next_order(self, dice):
        key, quantity = f"order-{len(self._quantities)}", dice.randint(1, 99) + 0.5
        self._quantities[key] = Decimal(quantity)
        return {
            "correlationId": key,
            "resourceId": _STOCK.rpartition("/")[2],
            "quantity": quantity,
            "destinationAddress": "Berth 4",
            "amount": 1000,
            "simulatePaymentFailure": dice.random() < 0.3,
        }


def _amounts(stock):
    return [stock["available"], stock["reserved"], stock["consumed"]]
