"""Seeing what was sent, and sending it again."""

import pytest

from landing.webhooks.models import Endpoint
from tests.landing.console.support import Console
from tests.landing.webhooks.support import ids, work


@pytest.fixture
def operator(db):
    return Console("operator", "Operator")


def act(user, name, **form):
    page = user.post(f"webhooks/{Endpoint.objects.get().pk}/", act=name, **form)
    work()
    return page


def test_a_stopped_webhook_says_why_and_goes_on_when_retried(api, receiver, start, operator):
    start(receiver.section())
    api.push("<b>1</b>")
    receiver.answers.append(410)
    work()

    page = operator.get("webhooks/")
    assert all(words in page.text for words in ("erp Stopped", "HTTP 410 Gone", "desk:<b>1</b>"))
    assert not any(text in page.html for text in ("T0KEN", "<b>1"))

    act(operator, "retry")
    assert ids(receiver.heard()) == ["<b>1</b>"]
    assert "erp Active" in operator.get("webhooks/").text


def test_a_skipped_message_lets_the_next_go_and_can_be_replayed(api, receiver, start, operator):
    start(receiver.section())
    api.push("1"), api.push("2")
    receiver.answers.append((403, {"Retry-After": "60"}))
    work()
    entry = operator.get("webhooks/").input("entry")

    act(operator, "skip", entry=entry), act(operator, "replay", entry=entry), act(operator, "test")

    heard = receiver.heard()
    assert (ids(heard[:2]), heard[2]["type"]) == (["2", "1"], "bunker.test")
    assert receiver.calls[0].headers["webhook-id"] == receiver.calls[2].headers["webhook-id"]
    assert {each["action"] for each in api.all("/audit") if each["actor"] == "operator"} == {"skip", "replay", "test"}


def test_trades_are_replayed_from_before_the_webhook_and_after_pruning(api, receiver, start, operator, command):
    api.push("old")
    start(receiver.section())
    api.push("new")
    work(), receiver.heard(), command("prune", "--days", 0)

    assert "Nothing has landed" in act(operator, "trades", since="2999-01-01").text
    assert "Give a date" in act(operator, "trades", since="soon").text
    act(operator, "trades", since="2000-01-01")

    assert ids(receiver.heard()) == ["old", "new"]


def test_only_a_removed_webhook_is_forgotten_and_only_by_an_operator(api, receiver, start, operator):
    start(receiver.section())
    api.push()
    receiver.answers.append(410)
    work()
    endpoint, viewer = Endpoint.objects.get(), Console("viewer", "Viewer")
    assert "configuration first" in act(operator, "forget").text

    start("")
    assert "erp Not configured" in viewer.get("webhooks/").text
    assert (act(viewer, "forget").status, Console("nobody").get("webhooks/").status) == (403, 403)
    assert "No webhooks" in act(operator, "forget").text
    assert not endpoint.entries.exists()
