"""The product as a user runs it: real processes, started by its own command."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

from tests.support.api import Api
from tests.support.programs import eventually, free_port
from tests.support.trades import lake_rows

ROOT = Path(__file__).parents[2]


class Process(subprocess.Popen):
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("wb") as file:
            super().__init__(command, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.STDOUT, **options)

    @property
    def output(self):
        return self._log.read_text("utf-8", "replace")

    def kill_9(self):
        self.kill()
        self.wait()

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.terminate()
        return self.wait(timeout=30)


class Site:
    """Change `env` before starting a process. Whatever still runs at the end is killed, and its log shown."""

    def __init__(self, folder, database_url=None, shows_logs=True):
        folder.mkdir(parents=True)
        self.folder = folder
        self.lake = folder / "data" / "lake"
        self.database_url = database_url
        self.port = free_port()
        self.api = Api.at(f"http://127.0.0.1:{self.port}")
        own = ("BUNKERFLOW_", "DATABASE_URL", "DJANGO_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        self.env |= {"BUNKERFLOW_API_KEYS": Api.KEY, "PYTHONPATH": str(ROOT), "NO_PROXY": "127.0.0.1"}
        if database_url:
            self.env["DATABASE_URL"] = database_url
        self._processes = []
        self._shows_logs = shows_logs

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill_9()
            if self._shows_logs:
                print(f"--- {' '.join(map(str, process.args[2:]))}\n{process.output[-3000:]}")

    def configure(self, text):
        (self.folder / "bunkerflow.toml").write_text(text, "utf-8")

    def run(self, *arguments, **env):
        """Runs a command to its end."""
        options = {"cwd": self.folder, "env": self.env | env, "capture_output": True, "text": True}
        return subprocess.run(self._command(arguments), stdin=subprocess.DEVNULL, **options)

    def run_json(self, *arguments, **env):
        done = self.run(*arguments, "--json", **env)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout, parse_float=Decimal)

    def start(self, *arguments, **env):
        return self.spawn(self._command(arguments), **env)

    def spawn(self, command, kind=Process, **env):
        log = self.folder / f"process-{len(self._processes)}.log"
        self._processes.append(kind(command, log, cwd=self.folder, env=self.env | env))
        return self._processes[-1]

    def serve(self, *arguments, **env):
        """Returns once the API answers."""
        server = self.start("serve", "--port", self.port, *arguments, **env)
        eventually(lambda: "BunkerFlow is running" in server.output or server.poll() is not None)
        assert server.poll() is None, server.output
        return server

    def lake_rows(self):
        return lake_rows(self.lake)

    @staticmethod
    def _command(arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]
