"""Each trouble is told once, and once more when it has ended."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.runtime.models import Counter
from landing.lake import writer
from landing.models import LandedEvent, Landing
from landing.webhooks.models import Endpoint, Told
from tests.landing.webhooks.support import work
from tests.support.receiver import Receiver


@pytest.fixture
def news(receiver, start):
    start(receiver.section(kinds=["alerts"]))

    def since_last_time():
        work(), work()
        told = [(each["type"].removeprefix("bunker.alert."), each["data"]) for each in receiver.heard()]
        return [f"{what} {data['alert']} {data['subject']}" for what, data in told]

    return since_last_time


def hours_ago(hours):
    return timezone.now() - timedelta(hours=hours)


def discard_all(api):
    for letter in api.all("/dead-letters", state="open"):
        assert api.post(f"/dead-letters/{letter['id']}/discard", {"reason": "A test"}).status == 200


def test_a_silent_source(api, news, receiver, start):
    start(receiver.section(kinds=["alerts"]) + "[sources.desk]\nstale_after_seconds = 3600")
    assert news() == []

    Endpoint.objects.update(enrolled_at=hours_ago(2))
    assert news() == ["raised source_silent desk"]
    api.push()
    assert news() == ["cleared source_silent desk"]
    Counter.objects.update(updated_at=hours_ago(2))
    assert news() == ["raised source_silent desk"]


def test_new_dead_letters(api, news):
    api.push("1", port="Spore")
    assert news() == ["raised dead_letters desk"]
    api.push("2", port="Spore"), api.push("3", "erp", port="Spore")
    assert news() == ["raised dead_letters erp"]

    Told.objects.update(told_at=hours_ago(2))
    assert news() == ["raised dead_letters desk"]

    discard_all(api)
    assert news() == ["cleared dead_letters desk", "cleared dead_letters erp"]


def test_letters_from_before_the_webhook_are_not_new(api, request):
    api.push(port="Spore")

    assert request.getfixturevalue("news")() == []


def test_a_stuck_lake(api, news):
    api.push()
    assert news() == []
    Landing.objects.update(landed_at=hours_ago(1))
    assert news() == ["raised backlog_stuck the lake"]
    writer.catch_up()
    assert news() == ["cleared backlog_stuck the lake"]


def test_one_webhook_tells_of_another_that_is_stuck(api, news, receiver, start):
    with Receiver() as gone:
        gone.answer = lambda call: 410
        start(receiver.section(kinds=["alerts"]) + gone.section("books"))
        api.push()
        assert news() == []

    OutboxEntry.objects.update(created_at=hours_ago(1))
    assert news() == ["raised backlog_stuck the webhook books"]
    start(receiver.section(kinds=["alerts"]))
    assert news() == ["cleared backlog_stuck the webhook books"]


def test_a_failed_reconciliation(api, news, command):
    api.push()
    writer.catch_up()
    LandedEvent.objects.update(counterparty="Another")

    assert (command("reconcile").status, news()) == (1, ["raised reconcile_failed the stores"])
    assert (command("reconcile").status, news()) == (1, [])
    assert (command("reconcile", "--repair").status, news()) == (0, ["cleared reconcile_failed the stores"])
