"""The test's end of a stand-in's process. The other end is in `child`."""

import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Self

REPOSITORY = Path(__file__).resolve().parents[2]


class StandInError(Exception):
    """The stand-in refused a command or is no longer running."""


class StandIn:
    """Runs a module as a child process for the length of a `with` block.

    A command has taken effect when its method returns. Any thread may give one.
    """

    port: int

    def __init__(self, module: str, **options: Any) -> None:
        self._arguments = [sys.executable, "-m", module, json.dumps(options)]
        self._one_command_at_a_time = threading.Lock()

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            self._arguments, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        try:
            self.port = self._call("port")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()

    def _call(self, command: str, *arguments: Any) -> Any:
        with self._one_command_at_a_time:
            print(json.dumps([command, *arguments]), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        if not line:
            raise StandInError(f"The stand-in ended before it answered {command!r}.")
        reply = json.loads(line)
        if "error" in reply:
            raise StandInError(reply["error"])
        return reply["result"]
