from collections import Counter
from decimal import Decimal
from functools import partial
from itertools import count

import pytest
from django.db import connection

from bunkerflow.orders.carrier import breaker
from bunkerflow.orders.models import Step
from bunkerflow.orders.workflow import runner, saga
from bunkerflow.runtime import leases
from tests.support.orders import ADDRESS, STOCK, race
from tests.support.trades import trade


def test_a_saga_reserves_dispatches_and_pays(orders, carrier):
    done = orders.saga(trade=trade(port="SGSIN"), amount=6122.5).data
    assert (done["status"], done["version"], done["projection"]["eventCount"]) == ("Completed", 6, 6)
    assert orders.steps(done["id"]) == ["Reserve Done", "Dispatch Done", "Pay Done"]
    assert (orders.stock(), carrier.states()) == ((90, 0, 10), ["confirmed"])
    [payment] = orders.api.get("/mock-sources/carrier/payments").json
    assert (payment["state"], payment["request"]["amount"]) == ("confirmed", "6122.50")
    assert [each["sourceRecordId"] for each in orders.api.all("/trades")] == [done["id"]]
    assert orders.saga(trade=trade(port="SGSIN"), amount="6122.500", simulatePaymentFailure=False).data == done
    assert carrier.calls() == 2


@pytest.mark.parametrize("declined", [{"simulatePaymentFailure": True}, {"amount": 100_000_001}])
@pytest.mark.only_on("sqlite")
def test_a_declined_payment_undoes_the_finished_steps_in_reverse(orders, carrier, declined):
    reply = orders.saga(trade=trade(port="SGSIN"), **declined)
    assert (reply.status, reply.error["code"], reply.codes) == (422, "compensated", ["payment_failed"])
    workflow = orders.api.get(reply.headers["Location"]).data
    assert workflow["status"] == "Compensated"
    assert orders.steps(workflow["id"]) == [
        *["Reserve Done", "Dispatch Done", "Pay Refused", "CancelBooking Done", "Release Done"]
    ]
    assert (orders.stock(), carrier.states(), carrier.states("payments")) == ((100, 0, 0), ["cancelled"], [])
    assert orders.api.all("/trades") == orders.api.all("/dead-letters") == []
    assert orders.saga(trade=trade(port="SGSIN"), **declined).json == reply.json


@pytest.mark.only_on("sqlite")
def test_a_payment_whose_answer_was_lost_is_refunded(orders, carrier):
    carrier.intercept(lambda call, forward: forward() and None if call == "POST /payments" else forward())
    assert orders.saga().error["code"] == "compensated"
    assert orders.steps(orders.of_saga()["id"])[2:] == [
        *["Pay Failed", "Refund Done", "CancelBooking Done", "Release Done"]
    ]
    assert carrier.states() == carrier.states("payments") == ["cancelled"]


def test_a_carrier_that_is_down_ties_up_no_stock(orders, carrier, sweep):
    carrier.intercept(lambda call, forward: forward() and None if call == "POST /bookings" else None)
    reply = orders.saga()
    assert (reply.status, reply.codes, orders.stock()) == (422, ["dispatch_failed"], (100, 0, 0))
    id = orders.of_saga()["id"]
    sweep()
    assert orders.steps(id)[1:] == ["Dispatch Failed", "Release Done", "CancelBooking UndoFailing"]
    carrier.heal()
    sweep()
    assert carrier.states() == ["cancelled"]
    assert orders.saga().json == reply.json


def test_an_undo_that_fails_is_shown_and_tried_again(orders, carrier, sweep):
    carrier.fail("DELETE /bookings")
    reply = orders.saga(simulatePaymentFailure=True)
    assert (reply.status, reply.error["code"], reply.headers["Retry-After"]) == (503, "unfinished", "5")
    assert "waits for the step CancelBooking. The carrier answered 500" in reply.error["message"]
    for _ in range(breaker.OPENS_AFTER_FAILURES):
        sweep()
    assert not breaker.is_tripped(), "one stuck undo must not keep other orders out"
    stuck = orders.of_saga()
    assert (stuck["status"], orders.stock()) == ("Compensating", (90, 10, 0))
    assert orders.steps(stuck["id"])[-2:] == ["CancelBooking UndoFailing", "Release Pending"]
    assert stuck["steps"][-2]["attemptCount"] == 18
    assert orders.api.metric("bunkerflow_order_undos_failing") == 1

    carrier.heal()
    sweep()
    assert (orders.of_saga()["status"], orders.stock(), carrier.states()) == ("Compensated", (100, 0, 0), ["cancelled"])
    assert orders.api.metric("bunkerflow_order_undos_failing") == 0
    assert orders.saga(simulatePaymentFailure=True).status == 422


@pytest.mark.only_on("sqlite")
def test_an_operator_can_free_the_stock_of_a_saga_that_is_stuck(orders, carrier, sweep):
    carrier.fail("DELETE /bookings")
    orders.saga(simulatePaymentFailure=True)
    assert orders.do(orders.of_saga()["id"], "fail").data["status"] == "Failed"
    assert orders.stock() == (100, 0, 0)
    carrier.heal()
    sweep()
    assert (orders.of_saga()["status"], orders.stock(), carrier.states()) == ("Failed", (100, 0, 0), ["cancelled"])


def test_a_saga_cancelled_while_paying_is_refunded_and_cannot_be_completed_by_hand(orders, carrier, sweep):
    verdicts = []

    def meddle(call, forward):
        if call == "POST /payments":
            id = orders.of_saga()["id"]
            verdicts.extend([orders.do(id, "complete").error["code"], orders.dispatch(id).error["code"]])
            verdicts.append(orders.do(id, "cancel").status)
            connection.close()
        return forward()

    carrier.intercept(meddle)
    assert orders.saga().error["code"] == "saga_stopped"
    assert verdicts == ["saga_running", "saga_running", 200]
    sweep()
    assert carrier.states() == carrier.states("payments") == ["cancelled"]
    assert orders.stock() == (100, 0, 0)


def test_too_little_stock_is_the_answer_for_good(orders, carrier):
    reply = orders.saga(quantity=101)
    assert (reply.status, reply.error["code"], orders.of_saga()["status"]) == (409, "insufficient_stock", "Failed")
    orders.put_stock(500)
    assert orders.saga(quantity=101).json == reply.json
    assert carrier.calls() == 0


def test_a_saga_that_cannot_start_leaves_its_key_unused(orders, carrier):
    assert orders.saga(resourceId="NLRTM-MGO").status == 404
    for bad in [{"amount": 0}, {"amount": 1.005}, {"quantity": 0}, {"trade": []}, {"trade": {"a": "\0"}}]:
        assert orders.saga(**bad).status == 400
    assert orders.saga(None).status == 400
    assert orders.saga().status == 200


@pytest.mark.only_on("sqlite")
def test_a_key_belongs_to_one_order(orders, carrier):
    payload = orders.saga().data["payload"]
    assert orders.saga(quantity=11).error["code"] == "idempotency_conflict"
    same = payload | {"quantity": 10, "amount": 6000}
    assert orders.post_workflow({"payload": same}, "saga").error["code"] == "idempotency_conflict"


def test_racing_repeats_run_one_saga(orders, carrier):
    replies = race([orders.saga] * 5)
    assert len({(reply.data["id"], reply.data["status"]) for reply in replies}) == 1
    assert (orders.stock(), carrier.calls()) == ((90, 0, 10), 2)


def test_racing_sagas_never_oversell(orders, carrier):
    replies = race([partial(orders.saga, f"saga-{number}", quantity=30) for number in range(6)])
    assert Counter(reply.status for reply in replies) == {200: 3, 409: 3}
    assert (orders.stock(), carrier.states()) == ((10, 0, 90), ["confirmed"] * 3)


def test_a_runner_that_was_paused_past_its_lease_changes_nothing(orders, carrier, sweep):
    def overtake(call, forward):
        carrier.heal()
        leases.Lease.objects.all().delete()
        sweep()
        connection.close()
        return 422, {"error": "an answer that comes too late"}

    carrier.intercept(overtake)
    done = orders.saga().data
    assert (done["version"], orders.steps(done["id"])) == (6, ["Reserve Done", "Dispatch Done", "Pay Done"])
    assert orders.stock() == (90, 0, 10)


def test_one_broken_workflow_does_not_hold_up_the_sweep(orders, carrier, sweep, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runner, "run", lambda workflow_id: None)
        assert [orders.saga(key).error["code"] for key in ("broken", "sound")] == ["unfinished"] * 2
    Step.objects.filter(workflow__correlation_id="broken", name="Dispatch").update(name="Unknown")
    sweep()
    assert [orders.of_saga(key)["status"] for key in ("broken", "sound")] == ["Processing", "Completed"]


class Crash(BaseException):
    pass


@pytest.mark.parametrize("declined", [False, True])
@pytest.mark.only_on("sqlite")
def test_a_crash_before_or_after_any_step_is_made_good_by_the_sweep(orders, carrier, sweep, monkeypatch, declined):
    perform, moments = runner._perform, 8 if declined else 4
    for crash_at in range(moments):
        passed = count()

        def fragile(step, passed=passed, crash_at=crash_at):
            if next(passed) == crash_at:
                raise Crash
            outcome = perform(step)
            if next(passed) == crash_at:
                raise Crash
            return outcome

        monkeypatch.setattr(runner, "_perform", fragile)
        with pytest.raises(Crash):
            orders.saga(f"saga-{crash_at}", simulatePaymentFailure=declined)
        sweep()
        assert orders.of_saga(f"saga-{crash_at}")["status"] == ("Compensated" if declined else "Completed")
    assert carrier.states() == ["cancelled" if declined else "confirmed"] * moments
    assert carrier.states("payments") == ([] if declined else ["confirmed"] * moments)
    assert orders.stock() == ((100, 0, 0) if declined else (60, 0, 40))


def test_a_saga_that_meets_an_open_breaker_waits_instead_of_failing(orders, carrier, sweep):
    saga.start("saga", saga.Request(STOCK, Decimal(10), ADDRESS, Decimal(6000)))
    for _ in range(breaker.OPENS_AFTER_FAILURES):
        breaker.note_failure()
    reply = orders.saga()
    assert (reply.error["code"], carrier.calls()) == ("unfinished", 0)
    assert "waits for the step Dispatch. The carrier has failed 5 times" in reply.error["message"]
    sweep()
    assert orders.saga().data["status"] == "Completed"


def test_optional_members_may_be_null(orders, carrier):
    assert orders.saga(simulatePaymentFailure=None, trade=None, mode=None).data["status"] == "Completed"
