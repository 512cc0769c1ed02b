from functools import partial

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.models.functions import Now

from bunkerflow.orders.carrier import breaker, config
from bunkerflow.orders.models import Breaker
from tests.support.orders import Orders, race
from tests.support.programs import eventually


def letters(orders, state="open"):
    return orders.api.all("/dead-letters", state=state)


def replay(orders, letter, **body):
    return orders.api.post(f"/dead-letters/{letter['id']}/replay", body)


@pytest.mark.parametrize(("mode", "attempts"), [(None, 1), ("Healthy", 1), ("FailTwiceThenSucceed", 3)])
@pytest.mark.only_on("sqlite")
def test_a_dispatch_books_one_barge(orders, carrier, mode, attempts):
    id = orders.reserved()
    booked = orders.dispatch(id, mode).data
    assert (booked["status"], booked["version"], booked["attemptCount"]) == ("WaitingCallback", 5, attempts)
    [booking] = orders.api.get("/mock-sources/carrier/bookings").json
    assert (booking["trackingNumber"], booking["request"]["quantity"]) == (booked["trackingNumber"], "10")
    assert orders.dispatch(id).data == booked
    assert orders.dispatch(id, to="Elsewhere").error["code"] == "dispatch_conflict"
    assert carrier.calls() == attempts
    assert orders.do(id, "complete").data["version"] == 6


def test_racing_dispatches_make_one_call(orders, carrier):
    replies = race([partial(orders.dispatch, orders.reserved())] * 5)
    assert len({reply.data["trackingNumber"] for reply in replies}) == 1
    assert carrier.calls() == 1


@pytest.mark.parametrize(
    ("mode", "cause", "at_the_carrier"),
    [("AlwaysFail500", "500", "asked"), ("RateLimited429", "429", "asked"), ("Timeout", "did not answer", "confirmed")],
)
@pytest.mark.only_on("sqlite")
def test_a_failed_dispatch_is_a_dead_letter_whose_replay_books_once(
    orders, carrier, settings, mode, cause, at_the_carrier
):
    id = orders.reserved()
    settings.BUNKERFLOW_CARRIER_TIMEOUT = "0.3" if mode == "Timeout" else "5"
    reply = orders.dispatch(id, mode)
    settings.BUNKERFLOW_CARRIER_TIMEOUT = "5"
    assert (reply.status, reply.error["code"]) == (502, "carrier_failed")
    assert cause in reply.error["message"]
    assert (orders.get(id)["status"], orders.stock()) == ("Processing", (90, 10, 0))
    eventually(lambda: (carrier.states(), carrier.calls()) == ([at_the_carrier], 3))

    [letter] = letters(orders)
    assert (letter["kind"], letter["sourceSystem"], letter["sourceRecordId"]) == ("dispatch", "orders", id)
    assert replay(orders, letter, dryRun=True).status == 200
    assert carrier.calls() == 3
    assert replay(orders, letter).data["state"] == "resolved"
    assert (orders.get(id)["status"], carrier.states()) == ("WaitingCallback", ["confirmed"])


def test_failing_again_is_the_same_letter(orders, carrier):
    id = orders.reserved()
    carrier.fail("POST /bookings")
    orders.dispatch(id)
    [letter] = letters(orders)
    assert replay(orders, letter).error["code"] == "carrier_failed"
    assert [(each["id"], each["timesSeen"]) for each in letters(orders)] == [(letter["id"], 2)]


@pytest.mark.parametrize("settle", [Orders.dispatch, partial(Orders.do, action="fail")])
@pytest.mark.only_on("sqlite")
def test_a_letter_closes_once_it_has_no_point(orders, carrier, settle):
    id = orders.reserved()
    orders.dispatch(id, "AlwaysFail500")
    assert settle(orders, id).status == 200
    assert (len(letters(orders)), len(letters(orders, "resolved"))) == (0, 1)


@pytest.mark.only_on("sqlite")
def test_another_address_first_cancels_the_booking_that_may_exist(orders, carrier):
    id, calls = orders.reserved(), []
    carrier.intercept(lambda call, forward: forward() and None)
    assert orders.dispatch(id).status == 502
    assert carrier.states() == ["confirmed"]

    carrier.intercept(lambda call, forward: calls.append(call) or forward())
    assert orders.dispatch(id, "AlwaysFail500", to="Berth 4").status == 502
    assert calls[:2] == ["DELETE /bookings", "POST /bookings"]
    newer, older = letters(orders)
    assert "another address" in replay(orders, older).data["resolution"]
    assert replay(orders, newer).status == 200
    assert carrier.states() == ["cancelled", "confirmed"]


def test_cancelling_frees_the_stock_at_once_and_the_barge_soon(orders, carrier, sweep):
    id = orders.reserved()
    orders.dispatch(id)
    assert orders.do(id, "cancel").status == 200
    assert orders.stock() == (100, 0, 0)
    sweep()
    assert carrier.states() == ["cancelled"]
    assert orders.steps(id) == ["Reserve Done", "Dispatch Done", "Release Done", "CancelBooking Done"]


@pytest.mark.parametrize("booked_first", [True, False])
def test_a_workflow_that_fails_during_the_call_keeps_no_barge(orders, carrier, sweep, booked_first):
    """No lock is held during the call, or the failing would wait for it."""
    id = orders.reserved()

    def fail_meanwhile(call, forward):
        reply = booked_first and forward()
        orders.do(id, "fail")
        connection.close()
        if not booked_first:
            orders.api.request("DELETE", f"/mock-sources/carrier/bookings/{id}-booking-1")
            connection.close()
        return reply or forward()

    carrier.intercept(fail_meanwhile)
    assert orders.dispatch(id).error["message"] == "A workflow that is Failed cannot become WaitingCallback."
    carrier.heal()
    sweep()
    assert (carrier.states(), orders.stock(), letters(orders)) == (["cancelled"], (100, 0, 0), [])


@pytest.mark.parametrize(
    ("answer", "attempts", "cause"),
    [
        ((422, {"error": "no barge goes there"}), 1, "422: 'no barge goes there'"),
        ((429, b"", {"Retry-After": "3600"}), 1, "429"),
        ((302, b"", {"Location": "/elsewhere"}), 3, "302"),
        ((500, b"\0\xff" * 100_000), 3, "500"),
        ((200, b"<html>"), 3, "without a usable trackingNumber"),
        ((200, {"trackingNumber": "a\0b"}), 3, "without a usable trackingNumber"),
        (None, 3, "could not be reached"),
    ],
    ids=["refusal", "long pause", "redirect", "noise", "html", "nul", "hang-up"],
)
@pytest.mark.only_on("sqlite")
def test_whatever_the_carrier_says_the_cause_is_named(orders, carrier, settings, answer, attempts, cause):
    carrier.intercept(lambda *_: answer)
    settings.BUNKERFLOW_CARRIER_URL = settings.BUNKERFLOW_CARRIER_URL.replace("//", "//user:secret@")
    id = orders.reserved()
    reply = orders.dispatch(id)
    assert reply.status == 502
    assert cause in reply.error["message"]
    assert b"secret" not in reply.content
    assert orders.get(id)["steps"][-1]["attemptCount"] == attempts


@pytest.mark.only_on("sqlite")
def test_pauses_are_jittered_and_respect_retry_after(orders, carrier):
    orders.dispatch(orders.reserved(), "AlwaysFail500")
    orders.dispatch(orders.reserved(), "RateLimited429")
    assert [int(seconds) for seconds in carrier.pauses] == [0, 0, 1, 1]
    assert len({seconds % 1 for seconds in carrier.pauses}) == 4


def trip(orders):
    id = orders.reserved()
    assert {orders.dispatch(id, "AlwaysFail500").status for _ in range(breaker.OPENS_AFTER_FAILURES)} == {502}
    return id


def test_an_open_breaker_turns_work_away_untouched(orders, carrier):
    trip(orders)
    id, calls = orders.reserved(), carrier.calls()
    for reply in (orders.dispatch(id), orders.saga()):
        assert (reply.status, reply.error["code"]) == (503, "circuit_open")
        assert 1 <= int(reply.headers["Retry-After"]) <= 10
    assert (orders.get(id)["status"], len(orders.all()), carrier.calls()) == ("Reserved", 2, calls)
    assert replay(orders, letters(orders)[0]).error["code"] == "circuit_open"
    assert orders.api.metric("bunkerflow_carrier_circuit_open") == 1


def test_a_trial_call_opens_the_breaker_again_or_closes_it(orders, carrier):
    id = trip(orders)
    Breaker.objects.update(open_until=Now())
    assert [orders.dispatch(id, "AlwaysFail500").status for _ in range(2)] == [502, 503]
    Breaker.objects.update(open_until=Now())
    assert orders.dispatch(id).status == 200
    assert orders.api.metric("bunkerflow_carrier_circuit_open") == 0
    assert [orders.dispatch(orders.reserved(), mode).status for mode in ("AlwaysFail500", None)] == [502, 200]


def test_only_one_caller_gets_the_trial(db):
    Breaker.objects.create(name="carrier", failures=breaker.OPENS_AFTER_FAILURES)

    def is_admitted():
        try:
            breaker.admit()
        except breaker.CircuitOpen:
            return False
        return True

    assert sum(race([is_admitted] * 6)) == 1


@pytest.mark.only_on("sqlite")
def test_without_a_carrier_nothing_is_started(orders):
    id = orders.reserved()
    for reply in (orders.dispatch(id), orders.saga()):
        assert (reply.status, reply.error["code"]) == (503, "carrier_not_configured")
    assert [workflow["status"] for workflow in orders.all()] == ["Reserved"]
    assert orders.api.get("/mock-sources/carrier/bookings").status == 404


@pytest.mark.only_on("sqlite")
def test_bad_dispatch_requests(orders):
    id = orders.reserved()
    for reply in [orders.dispatch(id, "Flaky"), *(orders.dispatch(id, to=to) for to in ("", None, "\ud800", "\x1b"))]:
        assert (reply.status, reply.error["code"]) == (400, "invalid_request")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("BUNKERFLOW_CARRIER_URL", url) for url in ("barges.example", "http://", "http://a:b", "http://a/?key=1")],
        *[("BUNKERFLOW_CARRIER_TIMEOUT", seconds) for seconds in ("0", "5s", "nan", "5000")],
    ],
)
def test_a_bad_setting_stops_the_start(settings, name, value):
    setattr(settings, name, value)
    with pytest.raises(ImproperlyConfigured, match=name):
        config.check()
