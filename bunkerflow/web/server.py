"""Runs the API under Granian, in a child process, so that background work never holds up a request."""

import multiprocessing
import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from bunkerflow.messaging.stopping import SignalledEvent

_REQUEST_THREADS = 16
_STOP_WITHIN_SECONDS = 4
_MOST_DISCARDED_MIB = 128
# A client that stalls holds a thread while its body is discarded, and it may not even have a key.
_discarding = threading.BoundedSemaphore(_REQUEST_THREADS // 4)

WsgiApplication = Callable[[dict[str, Any], Any], Iterable[bytes]]


def free_address(host: str, port: int) -> str:
    """The host as an IP address. Raises `OSError` if the port cannot be had.

    Granian would share the port with another server that is already there, without a word.
    """
    family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    socket.create_server((str(address[0]), port), family=family).close()
    return str(address[0])


def run(address: str, port: int, overrides: dict[str, Any]) -> None:
    """Serves until SIGTERM or SIGINT. `overrides` are the settings that the command line changed."""
    # A fork would copy the locks and connections of this process's threads.
    multiprocessing.set_start_method("spawn", force=True)
    server = Granian(
        "bunkerflow",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        websockets=False,
        blocking_threads=_REQUEST_THREADS,
        workers_kill_timeout=_STOP_WITHIN_SECONDS,
        log_dictconfig=settings.LOGGING,
        log_level=LogLevels.error,
    )
    server.main_loop_interrupt = SignalledEvent()
    server.serve(target_loader=partial(_load_application, overrides), wrap_loader=False)


def _load_application(overrides: dict[str, Any]) -> WsgiApplication:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for name, value in overrides.items():
        setattr(settings, name, value)
    django = get_wsgi_application()

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        response = django(environ, start_response)
        if response.streaming:
            return response
        # Granian sends a list in one write, with its length, and anything else in chunks.
        response.close()
        is_refusal = response.status_code >= 400 and response.has_header("Content-Length")
        return _then_discard_body(list(response), environ) if is_refusal else list(response)

    return application


def _then_discard_body(reply: list[bytes], environ: dict[str, Any]) -> Iterator[bytes]:
    """Many clients read nothing until they have sent everything, and would see a reset instead of the refusal."""
    yield from reply
    if not _discarding.acquire(blocking=False):
        return
    try:
        for _ in range(_MOST_DISCARDED_MIB):
            if not environ["wsgi.input"].read(2**20):
                return
    finally:
        _discarding.release()


def _exit_with_parent() -> None:
    """After `kill -9` of the parent, this process would otherwise keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
