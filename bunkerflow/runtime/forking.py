"""Runs an iterator ahead of its consumer, in a process of its own, so that the two do not share Python's lock."""

import multiprocessing
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

Item = TypeVar("Item")


@contextmanager
def forked(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """Gives the same items, and raises what making them raises. Only Linux forks safely; elsewhere nothing runs ahead.

    The other process is a copy of this one: enter before starting threads, and make the items without the database.
    Whatever else making them changes is not seen here.
    """
    if sys.platform != "linux":
        yield items
        return
    ours, theirs = socket.socketpair()
    producer = multiprocessing.get_context("fork").Process(target=_produce, args=(items, theirs, ours))
    with theirs:
        producer.start()
    try:
        with ours, ours.makefile("rb") as stream:
            yield _received(stream)
    finally:
        producer.kill()
        producer.join()


def _produce(items: Iterator[object], consumer: socket.socket, other_end: socket.socket) -> None:
    other_end.close()  # so that sending fails once the consumer has died
    for number in (signal.SIGINT, signal.SIGTERM):  # the consumer decides where to stop
        signal.signal(number, signal.SIG_IGN)
    with suppress(ConnectionError):
        try:
            while True:
                consumer.sendall(pickle.dumps(next(items), pickle.HIGHEST_PROTOCOL))
        except Exception as error:  # StopIteration too
            error.add_note(traceback.format_exc())
            consumer.sendall(pickle.dumps(error))


def _received(stream: IO[bytes]) -> Iterator[Item]:
    while True:
        try:
            message = pickle.load(stream)
        except (EOFError, pickle.UnpicklingError):
            raise ChildProcessError(0, "the process that was reading it has died") from None
        if isinstance(message, StopIteration):
            return
        if isinstance(message, Exception):
            raise message
        yield message
