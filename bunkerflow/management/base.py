"""What every command shares: checked configuration, a current schema, and errors without a traceback."""

import signal
import sys
from argparse import ArgumentTypeError
from collections.abc import Iterable
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection
from rich.console import Console

from bunkerflow.contract import jsontext
from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.messaging import routes
from bunkerflow.runtime import loop, roles
from bunkerflow.runtime.roles import Worker

CHECK_TAG = "bunkerflow"


def port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise ArgumentTypeError("must be a port number, from 1 to 65535")
    return int(text)


class Command(BaseCommand):
    """Subclasses implement `run`, and raise `CommandError` for a user's mistake."""

    requires_system_checks = [CHECK_TAG]
    applies_configuration = True
    suppressed_base_arguments = {
        *["--version", "--verbosity", "--settings", "--pythonpath", "--traceback"],
        *["--no-color", "--force-color", "--skip-checks"],
    }

    def run(self, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self._join(options)
            self.run(**options)
        except DATABASE_AWAY as error:
            raise CommandError(f"The database is unavailable: {describe(error)}") from error
        except loop.Outage as error:
            raise CommandError(str(error)) from error

    def _join(self, options: dict[str, Any]) -> None:
        routes.join()
        if self.applies_configuration and not options.get("dry_run"):
            _announce_start()

    def print_json(self, document: Any) -> None:
        self.stdout.write(jsontext.dumps(document).decode())

    @property
    def console(self) -> Console:
        """Standard output, for tables. Brackets and colons in a sender's text stay as they are."""
        width = None if sys.stdout.isatty() else 160
        return Console(markup=False, emoji=False, highlight=False, width=width)


class DetachedCommand(Command):
    """Looks at an installation that may be missing, outdated or broken, so it neither makes nor migrates one.

    List it in `catalog.DETACHED`, which is read before the settings would make the home.
    """

    requires_system_checks = []
    stealth_options = ("skip_checks",)

    def _join(self, options: dict[str, Any]) -> None:
        pass


class WorkerCommand(Command):
    """One role in a process of its own. It waits for a database that is away, and stops on SIGTERM."""

    def workers(self) -> Iterable[Worker]:
        raise NotImplementedError

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--metrics-port", type=port_number, help="serve /health/live and /metrics here")
        parser.add_argument("--metrics-host", default="127.0.0.1", help="address for that port (127.0.0.1)")

    def handle(self, *args: Any, **options: Any) -> None:
        workers, threads = list(self.workers()), loop.WorkerThreads()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: threads.stopping.set())
        if port := options["metrics_port"]:
            from bunkerflow.web.serving import probe  # no other command needs Prometheus's client

            try:
                probe.start(options["metrics_host"], port)
            except OSError as error:
                raise CommandError(f"Cannot listen on port {port}: {error.strerror}.") from error
        if _migrate_when_reachable(threads):
            threads.start(workers)
            threads.stopping.wait()
        threads.stop()


def _announce_start() -> None:
    for start in roles.starts:
        start()


def _migrate_when_reachable(threads: loop.WorkerThreads) -> bool:
    failures = 0
    while not threads.stopping.is_set():
        try:
            routes.join()
            _announce_start()
        except DATABASE_AWAY as error:
            failures += 1
            loop.log.error("database_unavailable", error=describe(error))
            connection.close()
            threads.stopping.wait(loop.backoff_seconds(failures))
        else:
            return True
    return False
