import json
import threading
from datetime import timedelta
from functools import partial

import pytest
from django.db.models import F
from django.utils import timezone

from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.streams import lag
from bunkerflow.orders import consistency
from bunkerflow.orders.models import Event, Projection, Receipt, Reservation, Resource, Workflow
from bunkerflow.orders.workflow import inbox, topics
from tests.support.orders import race


def kinds():
    return [kind for kind, _, _ in consistency.discrepancies()]


def forge_an_event():
    created = json.loads(bytes(Event.objects.get(version=1).body))
    inbox.from_loopback([json.dumps(created | {"eventId": "forged"}).encode()])


def lose_an_event():
    Receipt.objects.filter(version=2).delete()
    Projection.objects.update(event_count=2)


DAMAGE = {
    "leaked stock": (
        lambda: Resource.objects.update(available_kg=F("available_kg") - 1, reserved_kg=F("reserved_kg") + 1),
        ["wrong_stock"],
    ),
    "lost reservation": (lambda: Reservation.objects.all().delete(), ["wrong_stock", "wrong_reservation"]),
    "silent ending": (lambda: Workflow.objects.update(status="Failed"), ["wrong_reservation", "wrong_state"]),
    "counted twice": (lambda: Projection.objects.update(event_count=4), ["wrong_projection"]),
    "wrong last event": (lambda: Projection.objects.update(last_event_type="Other"), ["wrong_projection"]),
    "lost projection": (lambda: Projection.objects.all().delete(), ["wrong_projection"]),
    "forged event": (forge_an_event, ["wrong_projection"]),
    "lost event": (lose_an_event, ["missing_event"]),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_found_and_projections_are_repaired(orders, damage, name):
    id, (harm, expected) = orders.reserved(), DAMAGE[name]
    OutboxEntry.objects.all().delete()  # as `prune` does in time
    assert kinds() == []
    harm()
    assert kinds() == expected
    assert all(concerned in sentence for _, concerned, sentence in consistency.discrepancies())
    consistency.repair()
    assert kinds() == [kind for kind in expected if kind not in ("wrong_projection", "missing_event")]
    assert orders.get(id)["projection"] == {"eventCount": 3, "lastEventType": "ResourceReserved.v1"}


def test_reconcile_checks_and_repairs_orders(orders, command):
    id = orders.reserved()
    Projection.objects.update(event_count=4)
    status, output, _ = command("reconcile", "--json")
    [finding] = json.loads(output)["findings"]
    assert (status, finding["store"], finding["code"]) == (1, "orders", "wrong_projection")
    assert id in finding["message"]
    assert command("reconcile", "--repair")[0] == 0


def test_every_page_is_checked(orders, damage, monkeypatch):
    monkeypatch.setattr(consistency, "PAGE", 2)
    ids = {orders.create() for _ in range(5)}
    Projection.objects.all().delete()
    assert sorted(id for _, id, _ in consistency.discrepancies()) == sorted(ids)


def test_with_kafka_an_event_is_missing_only_once_the_consumer_has_passed_it(orders, damage, settings):
    def measure(behind):
        lag.store(topics.CONSUMER_GROUP, {(topics.WORKFLOW_TOPIC, 0): behind, (topics.RESOURCE_TOPIC, 0): 0})

    settings.KAFKA_BOOTSTRAP_SERVERS = ["never-called.invalid:9092"]
    orders.create()
    long_ago = timezone.now() - timedelta(days=40)
    OutboxEntry.objects.update(published_at=long_ago)
    assert kinds() == [], "no consumer has run yet"
    measure(behind=1)
    assert kinds() == [], "the consumer is behind"
    measure(behind=0)
    assert kinds() == ["missing_event"]
    for published_at in (None, timezone.now()):
        OutboxEntry.objects.update(published_at=published_at)
        assert kinds() == []


@pytest.mark.only_on("postgres")
@pytest.mark.long
def test_live_load_raises_no_alarm(orders):
    busy = [threading.Lock() for _ in range(2)]

    def work(lock, ending):
        try:
            for _ in range(8):
                orders.do(orders.reserved(1), ending)
        finally:
            lock.release()

    def watch():
        alarms = kinds()
        while any(lock.locked() for lock in busy):
            alarms += kinds()
        return alarms

    for lock in busy:
        lock.acquire()
    assert race([watch, partial(work, busy[0], "complete"), partial(work, busy[1], "cancel")])[0] == []
