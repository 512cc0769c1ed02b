from collections import Counter
from decimal import Decimal
from functools import partial

import pytest
from django.db import IntegrityError

from bunkerflow.orders.models import Resource
from bunkerflow.orders.stock import demo
from tests.support.orders import race


@pytest.mark.parametrize(
    ("ending", "stock", "reservation"),
    [("complete", (90, 0, 10), "Consumed"), ("fail", (100, 0, 0), "Released"), ("cancel", (100, 0, 0), "Released")],
)
@pytest.mark.only_on("sqlite")
def test_completing_consumes_and_other_endings_free(orders, ending, stock, reservation):
    id = orders.reserved(10)
    assert orders.stock() == (90, 10, 0)
    ended = orders.do(id, ending).data
    assert ended["reservations"] == [{"resourceId": "SGSIN-VLSFO", "quantity": 10, "status": reservation}]
    assert orders.do(id, ending).status == 409
    assert orders.stock() == stock


def test_tonnes_are_exact(orders):
    orders.put_stock(0.3)
    for quantity in (0.1, "0.10000", "1e-1"):
        orders.reserved(quantity)
    assert orders.stock() == (0, Decimal("0.3"), 0)
    assert orders.put_stock("999999999999.999").data["available"] == Decimal("999999999999.999")


def test_too_little_stock_leaves_the_workflow_as_it_was(orders):
    id = orders.create()
    reply = orders.reserve(id, 100.001)
    assert (reply.status, reply.error["code"]) == (409, "insufficient_stock")
    assert reply.error["message"] == "SGSIN-VLSFO has 100 t available, which is less than 100.001 t."
    assert orders.reserve(id, 1, "NLRTM-MGO").status == 404
    assert orders.get(id)["version"] == 1
    assert orders.reserve(id, 100).status == 200


def test_a_workflow_reserves_once(orders):
    id = orders.create()
    assert sorted(reply.status for reply in race([partial(orders.reserve, id, 10)] * 4)) == [200, 409, 409, 409]
    assert orders.stock() == (90, 10, 0)


@pytest.mark.only_on("sqlite")
def test_bad_quantities_are_refused_and_never_rounded(orders):
    id = orders.create()
    for quantity in [-1, 0.0004, 1.0005, "1e-999999999", "1e999999999", "NaN", "1,5", "", None, True, [1], 10**13]:
        for reply in (orders.reserve(id, quantity), orders.put_stock(quantity)):
            assert reply.status == 400, quantity
            assert reply.error["details"][0]["field"] in ("quantity", "available")
    assert orders.reserve(id, 0).status == 400
    assert orders.stock() == (100, 0, 0)


def test_setting_stock_leaves_what_is_reserved_and_consumed(orders):
    orders.do(orders.reserved(5), "complete")
    held = orders.reserved(10)
    reply = orders.api.request("PUT", "/api/v1/resources/SGSIN-VLSFO", {"available": 0})
    assert reply.data == {"id": "SGSIN-VLSFO", "name": "Fuel", "available": 0, "reserved": 10, "consumed": 5}
    orders.do(held, "cancel")
    assert orders.stock() == (10, 0, 5)


def test_a_resource_id_is_a_plain_name(orders):
    for id in ["a%20b", "a%00", "x" * 65, "a%0A"]:
        assert orders.put_stock(1, id).status == 400
        assert orders.api.get(f"/api/v1/resources/{id}").status == 404


def test_fifty_reservations_for_the_last_tonne_give_one_winner(orders):
    orders.put_stock(1)
    replies = race([partial(orders.reserve, orders.create(), 1) for _ in range(50)])
    verdicts = Counter(reply.error["code"] if reply.status != 200 else "won" for reply in replies)
    assert verdicts == {"won": 1, "insufficient_stock": 49}
    assert orders.stock() == (0, 1, 0)


def test_racing_puts_create_one_resource(orders):
    assert {reply.status for reply in race([partial(orders.put_stock, 7, "NEW")] * 4)} == {200}
    assert orders.stock("NEW") == (7, 0, 0)


@pytest.mark.parametrize("change", [{"available_kg": -1, "reserved_kg": 100_001}, {"available_kg": 99_000}])
def test_the_database_itself_refuses_to_oversell_or_leak(orders, change):
    with pytest.raises(IntegrityError):
        Resource.objects.update(**change)


def test_the_demo_adds_stock_and_keeps_what_was_changed(orders):
    demo.add_stock()
    available = {each["id"]: each["available"] for each in orders.api.all("/api/v1/resources")}
    assert (available["SGSIN-VLSFO"], available["NLRTM-VLSFO"]) == (100, 30_000)
