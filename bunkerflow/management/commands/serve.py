import threading
from http.client import HTTPConnection, HTTPException
from typing import Any

import structlog
from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from bunkerflow.audit.sealing import sealer
from bunkerflow.management import base, demo, welcome
from bunkerflow.messaging.transports.kafka import roles as kafka
from bunkerflow.runtime import loop, roles, schedule
from bunkerflow.web import keys
from bunkerflow.web.serving import server

log = structlog.get_logger(__name__)

_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(base.Command):
    help = "Migrates, then runs the API and every worker that the settings call for."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on (127.0.0.1)")
        parser.add_argument("--port", default=8080, type=base.port_number, help="port to listen on (8080)")
        parser.add_argument("--demo", action="store_true", help="add the simulated systems and pull from them")
        parser.add_argument("--api-only", action="store_true", help="leave the workers to other processes")

    def run(self, **options: Any) -> None:
        host, port = options["host"], options["port"]
        try:
            address = server.free_address(host, port)
        except OSError as error:
            reason = error.strerror.partition(" (")[0] if error.strerror else error
            raise CommandError(f"Cannot listen on {host} port {port}: {reason}. Try --port or --host.") from error
        reachable = _LOOPBACK_FOR_WILDCARD.get(address, address)
        url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"

        overrides = {
            "BUNKERFLOW_OPEN_WITHOUT_KEYS": keys.is_loopback(address),
            "BUNKERFLOW_DEMO_URL": settings.BUNKERFLOW_DEMO_URL or (url if options["demo"] else ""),
        }
        for name, value in overrides.items():
            setattr(settings, name, value)
        _warn_without_keys()
        if options["demo"]:
            demo.set_up()
            overrides["BUNKERFLOW_CARRIER_URL"] = settings.BUNKERFLOW_CARRIER_URL  # the simulated one has a port now
        workers = [] if options["api_only"] else _workers()
        if workers:
            sealer.begin()
        greeting = welcome.greeting(url, welcome.create_first_admin())
        connection.close()

        threads = loop.WorkerThreads()

        def start_once_listening() -> None:
            while not _answers(reachable, port):
                if threads.stopping.wait(0.05):
                    return
            self.stdout.write(greeting)
            self.stdout.flush()
            threads.start(workers)

        threading.Thread(target=start_once_listening, daemon=True).start()
        try:
            server.run(address, port, overrides)
        finally:
            threads.stop()


def _workers() -> list[roles.Worker]:
    return roles.all_workers() + kafka.workers() + schedule.workers()


def _warn_without_keys() -> None:
    if keys.any_exist():
        return
    if settings.BUNKERFLOW_OPEN_WITHOUT_KEYS:
        log.warning("api_open", detail="No API key is set, so anyone on this machine can use the API.")
    else:
        advice = "Set BUNKERFLOW_API_KEYS, or run `bunkerflow keys create`."
        log.warning("api_closed", detail=f"No API key is set, so every call is refused. {advice}")


def _answers(host: str, port: int) -> bool:
    client = HTTPConnection(host, port, timeout=30)
    try:
        client.request("GET", "/health/live")
        client.getresponse()
    except (OSError, HTTPException):
        return False
    finally:
        client.close()
    return True
