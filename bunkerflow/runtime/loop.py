"""The one loop that every worker runs in."""

import random
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import structlog
from django.db import close_old_connections, connection

from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.runtime.leases import LeaseLost
from bunkerflow.runtime.roles import Worker
from bunkerflow.runtime.stopping import SignalledEvent

log = structlog.get_logger(__name__)

_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 10.0
_STOP_WITHIN_SECONDS = 4.0


class Outage(Exception):
    """Something outside is unavailable or misconfigured. The work is kept, and tried again without limit."""


def backoff_seconds(failures: int) -> float:
    """Returns the pause before the next try, with full jitter.

    That way, processes which failed together do not return together.
    """
    return random.uniform(0, min(_LONGEST_BACKOFF_SECONDS, _FIRST_BACKOFF_SECONDS * 2 ** min(failures, 16)))


def run(worker: Worker, stopping: threading.Event) -> None:
    structlog.contextvars.bind_contextvars(worker=worker.name)
    failures = 0
    while not stopping.is_set():
        try:
            # Outside a request nothing else replaces a connection that the server has dropped.
            close_old_connections()
            pause = 0.0 if worker.step() else worker.idle_seconds
        except Exception as error:
            failures += 1
            pause = backoff_seconds(failures)
            expected = isinstance(error, (Outage, LeaseLost, *DATABASE_AWAY))
            log.error("worker_failed", error=describe(error), failures=failures, exc_info=not expected)
        else:
            if failures:
                log.info("worker_recovered", failures=failures)
            failures = 0
        stopping.wait(pause)
    worker.close()
    connection.close()


class WorkerThreads:
    """Workers, each in a thread of its own, so that a slow one never delays another."""

    def __init__(self) -> None:
        self.stopping = SignalledEvent()
        self._threads: list[threading.Thread] = []

    def start(self, workers: Iterable[Worker]) -> None:
        for worker in workers:
            thread = threading.Thread(target=run, args=[worker, self.stopping], name=worker.name, daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        """Stops the workers. A step that does not end in time is abandoned, which is as safe as a crash."""
        self.stopping.set()
        deadline = time.monotonic() + _STOP_WITHIN_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))


@contextmanager
def running(workers: Iterable[Worker]) -> Iterator[None]:
    """Runs the workers for as long as the block does."""
    threads = WorkerThreads()
    threads.start(workers)
    try:
        yield
    finally:
        threads.stop()
