"""Roles that start in a third of the time, for a run that kills a thousand.

Each is a process of its own, forked from one that has imported the libraries and nothing of the product.
"""

import multiprocessing
import os
import runpy
import signal
import sys
import threading
from contextlib import suppress

from tests.support.programs import eventually

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *["django.contrib.admin", "django.core.management", "django.db.migrations", "psycopg", "pydantic.main"],
        *["pyarrow.compute", "pyarrow.parquet", "structlog", "rich.console", "requests", "prometheus_client", "redis"],
        *["azure.servicebus", "kafka", "celery.bin.celery", "cryptography.hazmat.primitives.serialization"],
    ]
)


class Forked:
    """Has what the deployment uses of a `Process`. The command is `python FILE …` or `python -m MODULE …`."""

    def __init__(self, command, log, cwd, env):
        self.args, self._log = command, log
        self._status, self._lock = None, threading.RLock()
        log.touch()
        self._process = _FORKS.Process(target=_run, args=[command[1:], log, cwd, env])
        self._process.start()

    @property
    def output(self):
        return self._log.read_text("utf-8", "replace")

    def poll(self):
        with self._lock:
            if self._status is None and (status := self._process.exitcode) is not None:
                self._status = status
                self._process.close()
            return self._status

    def send_signal(self, number):
        with self._lock:
            if self.poll() is None:
                with suppress(ProcessLookupError):  # it has ended just now
                    os.kill(self._process.pid, number)

    def wait(self, timeout=60):
        eventually(lambda: self.poll() is not None, timeout)
        return self._status

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill_9(self):
        self.send_signal(signal.SIGKILL)
        self.wait()


def _run(arguments, log, cwd, env):
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1), os.dup2(file.fileno(), 2)
    os.chdir(cwd)
    os.environ.clear()
    os.environ |= env
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__")
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")
