"""What it takes for a process to end promptly."""

import atexit
import gc
import threading
import time

_LOOK_EVERY_SECONDS = 0.1


class SignalledEvent(threading.Event):
    """An event that a signal's handler sets, and that the main thread may wait for.

    The system gives a signal to any thread, but Python runs the handler only in the main one. Blocked on a plain
    event, that thread would never wake to do so.
    """

    def wait(self, timeout: float | None = None) -> bool:
        while timeout is None and not self.is_set():
            time.sleep(_LOOK_EVERY_SECONDS)
        return super().wait(timeout)


def skip_collecting_at_exit() -> None:
    """Skips the last garbage collection.

    Python would spend half a second on freeing cycles whose memory the system is about to take back.
    """
    atexit.register(gc.freeze)
