"""One holder at a time for a named job, across processes and machines, by the database's clock."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import uuid4

from django.db import connection
from django.db.models.functions import Now

from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.runtime.models import Lease

TERM = timedelta(seconds=8)
_RENEW_EVERY_SECONDS = 2
_ASK_EVERY_SECONDS = 0.1


class LeaseLost(Exception):
    """Another process has taken over. Stop without recording anything."""


class HeldLease:
    def __init__(self, name: str) -> None:
        self.name = name
        self._holder = uuid4().hex
        self._mine = Lease.objects.filter(name=name, holder=self._holder)

    def confirm(self) -> None:
        """Renews the lease or raises `LeaseLost`. In a transaction, no one can take over before the commit."""
        if not self._mine.update(expires_at=Now() + TERM):
            raise LeaseLost(f"another process has taken over {self.name}")

    def _take(self) -> bool:
        expires_at = Now() + TERM
        expired = Lease.objects.filter(name=self.name, expires_at__lte=Now())
        if expired.update(holder=self._holder, expires_at=expires_at):
            return True
        first = Lease(name=self.name, holder=self._holder, expires_at=expires_at)
        Lease.objects.bulk_create([first], ignore_conflicts=True)
        return self._mine.exists()

    def _keep(self, released: threading.Event) -> None:
        with suppress(LeaseLost):
            while not released.wait(_RENEW_EVERY_SECONDS):
                try:
                    self.confirm()
                except DATABASE_AWAY:
                    connection.close()
        connection.close()


@contextmanager
def hold(name: str) -> Iterator[HeldLease | None]:
    """Holds a lease for the length of the block.

    Yields None at once if the lease is taken. Otherwise it is renewed until the block ends.

    A process can be paused past its term, so call `confirm()` in the transaction that records the work.
    """
    lease = HeldLease(name)
    if not lease._take():
        yield None
        return
    released = threading.Event()
    threading.Thread(target=lease._keep, args=[released], name=f"lease {name}", daemon=True).start()
    try:
        yield lease
    finally:
        released.set()
        with suppress(*DATABASE_AWAY):  # it then runs out by itself
            lease._mine.delete()


@contextmanager
def wait_for(name: str) -> Iterator[HeldLease]:
    """Holds the lease as `hold` does, but waits its turn."""
    while True:
        with hold(name) as lease:
            if lease:
                yield lease
                return
        time.sleep(_ASK_EVERY_SECONDS)
