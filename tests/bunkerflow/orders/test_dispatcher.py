"""What a dispatcher does with stock and with orders that are stuck or old."""

from functools import partial
from importlib import import_module
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import connection
from django.db.models.functions import Now

from bunkerflow.orders.models import Event, Reservation, Resource, Workflow
from bunkerflow.orders.workflow import housekeeping
from tests.bunkerflow.orders.test_admin import WORKFLOWS, member_of, text
from tests.support.orders import ADDRESS, STOCK, race
from tests.support.trades import trade

RESOURCE = f"/api/v1/resources/{STOCK}"
REASON = "No barge can reach this berth at low water. " * 5 + "Try the eastern anchorage."


def refuse(carrier):
    carrier.intercept(lambda call, forward: (422, {"error": REASON}) if call == "POST /bookings" else forward())


def test_a_delivery_is_added_once_whatever_is_reserved_meanwhile(orders):
    receive = partial(orders.api.post, f"{RESOURCE}/receive", {"correlationId": "d", "quantity": 50})
    assert {reply.status for reply in race([receive] * 3 + [partial(orders.reserve, orders.create(), 30)])} == {200}
    assert orders.stock() == (120, 30, 0)
    assert orders.api.post(f"{RESOURCE}/receive", {"correlationId": "d", "quantity": 5}).status == 409
    assert orders.api.post(f"{RESOURCE}/receive", {"quantity": 5}).status == 400


def test_the_stock_page_receives_once_and_only_for_an_operator(orders):
    path, form = f"/admin/orders/resource/{STOCK}/do/receive/", {"key": uuid4(), "quantity": "12"}
    assert member_of("Viewer").post(path, form).status_code == 403
    post = partial(member_of("Operator").post, path, follow=True)
    assert "Received 12 t." in text(post(form))
    assert "sent already" in text(post(form))
    assert "Enter a number" in text(post({"key": uuid4(), "quantity": "1,250"}))
    assert "Received 1.25 t." in text(post({"key": uuid4(), "quantity": "1.250"}))
    assert orders.stock() == (113.25, 0, 0)


def test_case_makes_no_second_stock_and_a_mistake_can_be_removed(orders):
    assert orders.put_stock(40, STOCK.lower()).data["id"] == STOCK
    assert orders.reserve(orders.create(), 5, STOCK.title()).status == 200
    orders.put_stock(1, "typo")
    assert [orders.api.request("DELETE", path).status for path in ("/api/v1/resources/typo", RESOURCE)] == [200, 409]
    assert [(each["id"], each["available"]) for each in orders.api.all("/api/v1/resources")] == [(STOCK, 35)]


def test_two_spellings_from_the_first_release_stay_apart_until_one_is_removed(orders):
    Resource.objects.update(shared_id=None)
    Resource.objects.create(id=STOCK.lower(), name="Twin", available_kg=9000, total_kg=9000)
    migration = import_module("bunkerflow.orders.migrations.0004_shared_ids")
    migration.name_shared_ids(apps, SimpleNamespace(connection=connection))
    id = orders.create()
    orders.reserve(id, 4, STOCK.lower())
    assert (orders.stock(STOCK.title()), orders.stock(STOCK.lower())) == ((100, 0, 0), (5, 4, 0))
    assert [orders.api.request("DELETE", RESOURCE.lower()).status for _ in range(2)] == [200, 404]
    orders.do(id, "complete")
    assert orders.stock() == (100, 0, 4)


@pytest.mark.parametrize(
    ("port", "product", "fields"),
    [("NLRTM", "MGO", ["trade.port", "trade.product"]), ("SGSIN", "IFO 380", ["trade.product"])],
)
def test_a_trade_must_be_of_its_stocks_port_and_grade(orders, carrier, port, product, fields):
    other = trade(port=port, product=product)
    for reply in (orders.reserve(orders.create({"trade": other}), 1), orders.saga(trade=other)):
        assert (reply.error["code"], [each["field"] for each in reply.error["details"]]) == ("trade_mismatch", fields)
    assert orders.saga(trade=trade(port="sg sin", product="vlsfo 0.5%")).status == 200


def test_a_key_bound_to_another_source_cannot_complete_a_trade(orders, command):
    key = command("keys", "create", "erp", "--scope", "orders", "--source", "erp")[1].strip()
    id = orders.reserved(payload={"trade": trade(port="SGSIN", product="VLSFO")})
    assert orders.api.post(f"/api/v1/workflows/{id}/complete", {}, {"X-Api-Key": key}).status == 403
    assert orders.api.all("/trades") == []


def test_a_refused_order_stays_in_sight_and_cannot_be_completed(orders, carrier):
    refuse(carrier)
    id, operator = orders.reserved(), member_of("Operator")
    assert REASON in orders.dispatch(id).error["message"]
    assert orders.do(id, "complete").error["code"] == "not_booked"
    [letter] = orders.api.all("/dead-letters")
    assert orders.api.post(f"/dead-letters/{letter['id']}/discard", {"reason": "Not now"}).status == 200
    assert f"10 t of {STOCK} stay reserved" in text(operator.get("/admin/"))
    orders.dispatch(id)
    assert len(orders.api.all("/dead-letters", state="open")) == 1

    carrier.heal()
    assert "Send again" in text(operator.get(f"{WORKFLOWS}{id}/change/"))
    assert "The carrier booked it" in text(
        operator.post(f"{WORKFLOWS}{id}/do/dispatch/", {"destination": ADDRESS}, follow=True)
    )
    assert "Orders that need a person" not in text(operator.get("/admin/"))
    assert orders.do(id, "complete").status == 200


def test_an_undo_that_keeps_failing_is_on_the_overview_and_its_order_can_be_cancelled(orders, carrier):
    carrier.fail("DELETE /bookings")
    orders.saga(simulatePaymentFailure=True)
    operator = member_of("Operator")
    assert "cancellation keeps failing" in text(operator.get("/admin/"))
    operator.post(f"{WORKFLOWS}{orders.of_saga()['id']}/do/cancel/")
    assert (orders.of_saga()["status"], orders.stock()) == ("Failed", (100, 0, 0))


def test_only_a_reservation_that_was_given_a_time_expires_and_only_until_it_is_dispatched(orders, carrier, settings):
    lasting, timed = orders.reserved(), orders.create()
    assert orders.do(timed, "reserve", resourceId=STOCK, quantity=10, expiresInSeconds=600).data["reservations"][0][
        "expiresAt"
    ]
    settings.BUNKERFLOW_RESERVATION_SECONDS = 600
    by_default, dispatched = orders.reserved(), orders.reserved()
    orders.dispatch(dispatched)
    housekeeping.expire()
    assert orders.stock() == (60, 40, 0)
    Reservation.objects.exclude(expires_at=None).update(expires_at=Now())
    housekeeping.expire()
    statuses = [orders.get(id)["status"] for id in (lasting, timed, by_default, dispatched)]
    assert (statuses, orders.stock()) == (["Reserved", "Cancelled", "Cancelled", "WaitingCallback"], (80, 20, 0))


def test_pruned_orders_keep_answering_to_their_keys(orders, carrier, command, settings):
    requests = [
        partial(orders.saga, "paid"),
        partial(orders.saga, "declined", simulatePaymentFailure=True),
        partial(orders.saga, "short", quantity=500),
        partial(orders.post_workflow, {"payload": {"a": 1}}),
    ]

    def answers():
        replies = [request() for request in requests]
        return [
            each.json.get("error") or [each.data[name] for name in ("id", "status", "payload", "trackingNumber")]
            for each in replies
        ]

    orders.do(requests[-1]().data["id"], "cancel")
    before, unfinished = answers(), orders.reserved()
    command("prune", "--days", "0")
    assert Workflow.objects.count() == 5
    settings.BUNKERFLOW_ORDER_RETENTION_DAYS = 0
    Event.objects.update(sealed_at=None)
    assert "Removed" not in command("prune")[1]
    Event.objects.update(sealed_at=Now())
    assert "Removed 4 orders" in command("prune")[1]
    assert answers() == before
    assert orders.post_workflow({"payload": {"a": 2}}).error["code"] == "idempotency_conflict"
    assert ([each["id"] for each in orders.all()], orders.stock()) == ([unfinished], (80, 10, 10))
