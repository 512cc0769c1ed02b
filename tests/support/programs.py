"""Finding the servers that tests start, and waiting for things to happen."""

import errno
import json
import os
import random
import shutil
import socket
import time
from collections import deque
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

_MOST_CLAIMS = 200
_claims = deque()
_dice = random.SystemRandom()


class MissingProgram(Exception):
    """Skips the test that raises it."""


class Ran(NamedTuple):
    status: int
    output: str
    error: str

    @property
    def json(self):
        return json.loads(self.output, parse_float=Decimal)


def find(program, install, also_in=()):
    found = shutil.which(program, path=os.pathsep.join([*map(str, also_in), os.environ["PATH"]]))
    if not found:
        raise MissingProgram(f"{program} is not installed. To run this test, install {install}.")
    return Path(found)


def free_port():
    """A port that stays free until a server binds it, however long that takes to start, and across its restarts.

    It lies below the range from which the system serves connections and `bind(0)`. Other test processes pass it over
    because this one holds the UDP port of the same number.
    """
    while True:
        port, claim = _dice.randrange(15_000, 32_000), socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _claims.append(claim)
            if len(_claims) > _MOST_CLAIMS:
                _claims.popleft().close()
            return port


def eventually(condition, seconds=60):
    """The condition's first true result. Until the time is up, a failed assertion or connection means not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = condition()
            assert result, f"still {result!r} after {seconds} s"
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return result
