"""`GET /changes` misses no event, whatever happens between two calls."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from bunkerflow.database import clock
from landing import store
from landing.lake import writer
from landing.models import LandedEvent, Landing
from tests.support.trades import submission


class Reader:
    def __init__(self, api, limit=3, key=None):
        self._api, self._limit, self._headers = api, limit, key and {"X-Api-Key": key}
        self.after = ""

    def page(self):
        return self._api.request("GET", f"/changes?limit={self._limit}&after={self.after}", headers=self._headers)

    def news(self):
        """The record ids and revisions that are new to it."""
        found = []
        while True:
            page = self.page().data
            found += [(each["sourceRecordId"], each["revision"]) for each in page["items"]]
            self.after = page["next"]
            if page["count"] < page["limit"]:
                return found


def taken_out(api, *record_ids):
    """Accepted events that have yet to land."""
    for each in record_ids:
        api.push(each)
    events = [each.to_event() for each in LandedEvent.objects.order_by("landing_id")]
    LandedEvent.objects.all().delete()
    return events


@pytest.mark.parametrize("limit", [1, 3, 500])
def test_events_come_once_each_in_the_order_of_landing(api, limit):
    reader = Reader(api, limit)
    assert reader.news() == []

    api.push("z", tradedAtUtc="2026-08-09")
    api.post("/ingest/batch", [submission("m", quantityMt=tonnes) for tonnes in range(1, 8)])
    api.push("a", tradedAtUtc="2026-08-01")
    assert reader.news() == [("z", 1), *(("m", revision) for revision in range(1, 8)), ("a", 1)]
    assert reader.news() == []

    api.push("z", status="cancelled")
    assert reader.news() == [("z", 2)]
    assert all(each in api.all("/events") for each in api.get("/changes").data["items"])


@pytest.mark.only_on("postgres")
def test_a_lower_id_that_commits_after_a_higher_one_is_not_missed(api, monkeypatch):
    slow, quick = taken_out(api, "slow", "quick")
    monkeypatch.setattr(store.counters, "add", lambda *_: None)  # two threads that share its row would take turns
    reader, has_its_id, may_commit = Reader(api), threading.Event(), threading.Event()

    def land_slowly():
        with transaction.atomic():
            store.land([slow])
            has_its_id.set()
            may_commit.wait(30)
        connection.close()

    with ThreadPoolExecutor() as pool:
        landing = pool.submit(land_slowly)
        assert has_its_id.wait(30)
        store.land([quick])
        first = reader.news()
        may_commit.set()
        landing.result()

    assert [each.source_record_id for each in LandedEvent.objects.order_by("landing_id")] == ["slow", "quick"]
    assert (first, reader.news()) == ([("quick", 1)], [("slow", 1)])


def test_readers_beside_senders_all_see_the_same_order(api):
    sent = threading.Event()

    def send(sender):
        for number in range(8):
            assert api.push(f"{sender}-{number}").status == 202
        connection.close()

    def follow():
        reader, seen = Reader(api), []
        while not sent.is_set():
            seen += reader.news()
        seen += reader.news()
        connection.close()
        return seen

    with ThreadPoolExecutor(6) as pool:
        readers = [pool.submit(follow) for _ in range(2)]
        try:
            list(pool.map(send, "abcd"))
        finally:
            sent.set()

    whole = Reader(api, 500).news()
    assert [each.result() for each in readers] == [whole, whole]
    assert len(set(whole)) == 32


def test_a_clock_that_is_set_back_hides_nothing(api, monkeypatch):
    reader = Reader(api)
    api.push("1")
    reader.news()

    monkeypatch.setattr(clock, "now", lambda: timezone.now() - timedelta(days=1))
    api.push("2")

    assert reader.news() == [("2", 1)]


def test_a_place_outlasts_pruning_and_a_repaired_event_comes_again(api, command):
    reader = Reader(api, limit=1)
    api.push("1"), api.push("2")
    writer.catch_up()
    reader.after = reader.page().data["next"]
    LandedEvent.objects.filter(source_record_id="1").delete()

    assert (command("reconcile", "--repair").status, command("prune", "--days", 0).status) == (0, 0)

    assert reader.news() == [("2", 1), ("1", 1)]


def test_a_place_that_a_restore_has_undone_is_refused_even_once_its_id_is_used_again(api):
    ahead, behind = Reader(api), Reader(api)
    api.push("kept")
    behind.news()
    api.push("lost")
    ahead.news()

    lost = Landing.objects.latest("id")
    lost.events.all().delete()
    api.push("new")
    LandedEvent.objects.filter(source_record_id="new").update(landing=lost)
    Landing.objects.filter(id=lost.pk).update(listed_at=None)

    assert (ahead.page().status, ahead.page().error["code"]) == (409, "history_changed")
    assert behind.news() == [("new", 1)]


def test_a_bound_key_gets_full_pages_of_its_own_source(api, command):
    key = command("keys", "create", "erp", "--scope", "read", "--source", "erp", "--json").json["key"]
    for number in range(12):
        api.push(str(number), "erp" if number % 5 == 4 else "desk")

    assert Reader(api, limit=2, key=key).page().data["count"] == 2
    assert Reader(api, limit=2, key=key).news() == [("4", 1), ("9", 1)]


@pytest.mark.parametrize("after", ["0", "kA", "é", "lNb_AAAAAAAA", "kaNhYmM"])
def test_a_place_that_was_never_given_is_refused(api, after):
    assert api.get("/changes", after=after).status == 400
