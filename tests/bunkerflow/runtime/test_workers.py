import threading
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from bunkerflow.runtime import leases, loop
from bunkerflow.runtime.models import Lease
from bunkerflow.runtime.roles import Worker
from tests.support.programs import eventually


def test_a_lease_has_one_holder_until_it_is_released(db):
    with leases.hold("job") as first, leases.hold("job") as second, leases.hold("other") as other:
        assert (bool(first), bool(second), bool(other)) == (True, False, True)
    with leases.hold("job") as again:
        assert again


def test_a_holder_that_overran_learns_of_it_and_does_not_free_its_successor(db):
    with leases.hold("job") as paused:
        Lease.objects.update(expires_at=Now() - timedelta(seconds=1))
        successor = leases.HeldLease("job")
        assert successor._take()
        with pytest.raises(leases.LeaseLost):
            paused.confirm()
    successor.confirm()


def test_a_lease_is_renewed_while_its_holder_works(db, monkeypatch):
    monkeypatch.setattr(leases, "_RENEW_EVERY_SECONDS", 0.05)
    with leases.hold("job"):
        first_expiry = Lease.objects.get().expires_at
        eventually(lambda: Lease.objects.get().expires_at > first_expiry)


def test_a_worker_outlives_any_failure_and_is_closed_on_stop(db, monkeypatch):
    monkeypatch.setattr(loop, "backoff_seconds", lambda failures: 0)
    failures = [loop.Outage("bus away"), ZeroDivisionError()]
    recovered, closed = threading.Event(), threading.Event()

    def step():
        if failures:
            raise failures.pop()
        recovered.set()
        return False

    threads = loop.WorkerThreads()
    threads.start([Worker("flaky", step, idle_seconds=3600, close=closed.set)])
    assert recovered.wait(30)
    threads.stop()
    assert closed.wait(30)
