"""A second process that lands and writes what a long import accepts, so that the import has two cores."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from django.db import connection

from bunkerflow.messaging import relay
from bunkerflow.runtime import loop, roles


@contextmanager
def following() -> Iterator[None]:
    """Call it before starting any thread. It only saves time: `roles.catch_up` must still finish the work."""
    workers = [worker for provide in roles.followers for worker in provide()]
    # Only a fork starts quickly enough to pay, and only on Linux is it safe.
    if not workers or sys.platform != "linux":
        yield
        return
    connection.close()
    context = multiprocessing.get_context("fork")
    lifeline, held = context.Pipe(duplex=False)
    follower = context.Process(target=_follow, args=[workers, lifeline, held])
    follower.start()
    try:
        with lifeline, held, relay.deferring_delivery():
            yield
    finally:
        follower.join()


def _follow(workers: list[roles.Worker], lifeline: Connection, held: Connection) -> None:
    """Runs until the parent closes its end of the pipe, or dies."""
    held.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threads = loop.WorkerThreads()
    threads.start(workers)
    lifeline.poll(None)
    threads.stop()
