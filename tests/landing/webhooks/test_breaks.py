"""A break is told when it opens, changes and closes, and at no other time."""

from datetime import timedelta

import pytest
from django.utils import timezone

from landing.deals.models import Break
from landing.deals.upkeep import following
from tests.landing.deals.conftest import CONFIG
from tests.landing.deals.desk import Desk, cancelled, note, order
from tests.landing.webhooks.support import work


@pytest.fixture
def desk(api, configure):
    configure(CONFIG)
    return Desk(api)


@pytest.fixture
def news(desk, receiver, start):
    start(CONFIG + receiver.section(kinds=["breaks"]))

    def since_last_time():
        work(), work()
        return [(each["type"].removeprefix("bunker.break."), each["data"]) for each in receiver.heard()]

    return since_last_time


def test_a_break_opens_as_the_api_gives_it_and_closes_once_it_is_gone(api, desk, news):
    desk.tell(note("N"))
    (found,) = api.all("/breaks")
    assert news() == [("opened", found)]

    desk.tell(cancelled("N", "barge"))
    assert news() == [("closed", {"id": found["id"], "state": "gone"})]


def test_other_figures_are_a_change_and_accepting_closes(api, desk, news):
    def of_the_quantity():
        return [(what, data["state"]) for what, data in news() if data.get("code") == "quantity_differs"]

    desk.tell(order("S"), order("B", "buy"), note("N", quantityMt=800))
    opened = of_the_quantity()
    assert set(opened) == {("opened", "open")}
    desk.tell(note("N", quantityMt=700))
    assert of_the_quantity() == [("changed", "open")] * len(opened)

    found = api.all("/breaks", code="quantity_differs")[0]
    assert api.post(f"/breaks/{found['id']}/accept", {"reason": "Agreed"}).status == 200
    assert of_the_quantity() == [("closed", "accepted")]


def test_a_break_opens_on_its_day(desk, news):
    desk.tell(note("N"))
    Break.objects.update(due_on=timezone.now().date() + timedelta(days=2))
    assert news() == []

    Break.objects.update(due_on=timezone.now().date())
    assert [what for what, _ in news()] == ["opened"]


def test_neither_old_breaks_nor_matching_everything_again_are_news(desk, request):
    desk.tell(note("N"))
    news = request.getfixturevalue("news")
    assert news() == []

    following.rematch()
    following.FOLLOWER.step()
    assert (Break.objects.count(), news()) == (0, [])
    following.catch_up()
    assert (Break.objects.count(), news()) == (1, [])
