"""One broker for all the processes of a test run, started by the first that needs it.

Each user holds a shared lock. The broker belongs to a keeper, which ends it once it gets that lock for itself, so it
goes with its last user, however that one ends.
"""

import fcntl
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.kafka import broker

_ROOT = Path(__file__).parents[3]


class Addresses(NamedTuple):
    bootstrap: str
    guarded: str = ""
    certificate: str = ""


@contextmanager
def locked(path, kind=fcntl.LOCK_EX):
    with path.open("a") as file:
        fcntl.flock(file, kind)
        yield


@contextmanager
def use(folder):
    """Yields the `Addresses` of the broker that all who name this folder share."""
    broker.java()
    published, log = folder / "kafka.json", folder / "kafka.log"
    with locked(folder / "kafka.users", fcntl.LOCK_SH):
        with locked(folder / "kafka.start"), log.open("ab") as errors:
            if not published.exists():
                command = [sys.executable, "-m", __name__, folder]
                with subprocess.Popen(command, cwd=_ROOT, stdout=subprocess.PIPE, stderr=errors).stdout as started:
                    assert started.readline(), log.read_text()
        yield Addresses(*json.loads(published.read_text()))


def _keep(folder):
    published = folder / "kafka.json"
    with broker.Broker() as kept:
        published.write_text(json.dumps([kept.bootstrap, kept.guarded, kept.certificate]))
        print("started", flush=True)
        with locked(folder / "kafka.users"):
            published.unlink()


if __name__ == "__main__":
    _keep(Path(sys.argv[1]))
