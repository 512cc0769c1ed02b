"""Runs the API under Granian, in a child process, so that background work never holds up a request."""

import gc
import multiprocessing
import os
import socket
import threading
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from django.conf import settings
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from bunkerflow.runtime.stopping import SignalledEvent
from bunkerflow.web.serving.bridge import READER_PATIENCE_SECONDS, Bridge

# Longer than the minute of most balancers, which must be the ones to close an idle connection.
IDLE_SECONDS = 75

_STOP_WITHIN_SECONDS = 4
_MOST_CONNECTIONS = 10_000
_SPARE_FILES = 128


class _Server(Granian):  # type: ignore[valid-type,misc]
    def _init_shared_socket(self) -> None:
        """Has Linux drop a client that stops reading. Granian has no such limit, and no way to close a connection."""
        super()._init_shared_socket()
        if spec := self._ssp:  # type: ignore[has-type]
            self._ssp, self._shd = None, spec.build()
            self._sso = socket.socket(fileno=self._shd.get_fd())
            self._sso.set_inheritable(True)
            self._sso.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, READER_PATIENCE_SECONDS * 1000)


def free_address(host: str, port: int) -> str:
    """Returns the host as an IP address. Raises `OSError` if the port cannot be had.

    Granian would share the port with another server that is already there, without a word.
    """
    family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    socket.create_server((str(address[0]), port), family=family).close()
    return str(address[0])


def run(address: str, port: int, overrides: dict[str, Any]) -> None:
    """Serves until SIGTERM or SIGINT. `overrides` are the settings that the command line changed."""
    # A fork would copy the locks and connections of this process's threads.
    multiprocessing.set_start_method("spawn", force=True)
    server = _Server(
        "bunkerflow",
        address=address,
        port=port,
        interface=Interfaces.ASGINL,
        websockets=False,
        http=HTTPModes.http1,  # while it waits to learn the version, no time limit runs
        http1_settings=HTTP1Settings(header_read_timeout=IDLE_SECONDS * 1000, max_buffer_size=64 * 1024),
        backpressure=_connection_limit(),
        workers_kill_timeout=_STOP_WITHIN_SECONDS,
        log_dictconfig=settings.LOGGING,
        log_level=LogLevels.error,
    )
    server.main_loop_interrupt = SignalledEvent()
    server.serve(target_loader=partial(_load_application, overrides), wrap_loader=False)


def _connection_limit() -> int:
    """Raises the limit on open files, which is often 1,024. A connection may take two: its socket and a spool."""
    try:
        import resource
    except ImportError:  # Windows has neither the module nor such a limit on sockets
        return _MOST_CONNECTIONS
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * _MOST_CONNECTIONS + _SPARE_FILES
    with suppress(ValueError, OSError):
        raised = max(allowed, wanted if most == resource.RLIM_INFINITY else min(wanted, most))
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, most))
        allowed = raised
    return (min(allowed, wanted) - _SPARE_FILES) // 2


def _load_application(overrides: dict[str, Any]) -> Bridge:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for name, value in overrides.items():
        setattr(settings, name, value)
    application = Bridge()
    import_module(settings.ROOT_URLCONF)
    gc.freeze()  # or every full collection would walk all that was imported
    return application


def _exit_with_parent() -> None:
    """Ends this process when its parent has gone.

    After `kill -9` of the parent, this process would otherwise keep the port.
    """
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
