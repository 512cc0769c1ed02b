"""Lets a command be stopped between two steps, so that it can say how far it came."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType


def on_sigterm() -> AbstractContextManager[None]:
    """Makes SIGTERM raise `KeyboardInterrupt` within the block, as Ctrl-C does."""
    return _handling(signal.default_int_handler, signal.SIGTERM)


@contextmanager
def deferred() -> Iterator[None]:
    """Holds Ctrl-C and SIGTERM back, and raises `KeyboardInterrupt` once the block has ended."""
    received: list[int] = []
    with _handling(lambda number, _: received.append(number), signal.SIGINT, signal.SIGTERM):
        yield
    if received:
        raise KeyboardInterrupt


@contextmanager
def _handling(handler: Callable[[int, FrameType | None], None], *signals: signal.Signals) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other thread gets signals
            for number in signals:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
