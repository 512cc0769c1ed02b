"""Finding the servers that tests start, and waiting for things to happen."""

import json
import os
import shutil
import socket
import time
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple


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
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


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
