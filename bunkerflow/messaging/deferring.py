"""When a loopback delivery runs: here and now, unless a long import or a backlog has put it off.

One that is put off and never runs is left to the relay, like one that fails.
"""

import operator
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import close_old_connections, connection, transaction

Delivery = Callable[[], None]

_IN_ONE_TRANSACTION = 4
_runner: ContextVar[Callable[[Delivery], None]] = ContextVar("runner", default=operator.call)


def run(delivery: Delivery) -> None:
    _runner.get()(delivery)


@contextmanager
def deliveries(thread: Executor) -> Iterator[None]:
    """Puts off the block's deliveries. `thread` is a `threads.helper`, whose own end waits for the last."""
    with _grouped() if connection.vendor == "sqlite" else _on(thread) as runner:
        token = _runner.set(runner)
        try:
            yield
        finally:
            _runner.reset(token)


@contextmanager
def _on(thread: Executor) -> Iterator[Callable[[Delivery], None]]:
    """The caller goes on as soon as the delivery before is done."""
    latest = thread.submit(lambda: None)

    def run_next(delivery: Delivery) -> None:
        nonlocal latest
        latest.result()
        latest = thread.submit(deliver, delivery)

    def deliver(delivery: Delivery) -> None:
        close_old_connections()  # the server may have dropped this thread's
        delivery()

    yield run_next


@contextmanager
def _grouped() -> Iterator[Callable[[Delivery], None]]:
    """SQLite has one writer, so a thread gains nothing. But each commit writes most pages of the indexes again."""
    waiting: list[Delivery] = []

    def run_all() -> None:
        with transaction.atomic():
            while waiting:
                waiting.pop(0)()

    def add(delivery: Delivery) -> None:
        waiting.append(delivery)
        if len(waiting) >= _IN_ONE_TRANSACTION:
            run_all()

    try:
        yield add
    finally:
        run_all()
