"""What every stand-in's process needs: a port that can go away and come back, and a command loop."""

import asyncio
import inspect
import json
import signal
import socket
import ssl
import sys
from collections.abc import Callable
from typing import Any

LOOPBACK = "127.0.0.1"


class Listener:
    """A free loopback port. It stays bound while closed, so that nobody else is given it in an outage."""

    def __init__(self, protocol: Callable[[], asyncio.BaseProtocol], tls: ssl.SSLContext | None = None) -> None:
        self._protocol = protocol
        self._tls = tls
        self._server: asyncio.Server | None = None
        self._socket = _bind(0)
        self.port: int = self._socket.getsockname()[1]

    async def open(self) -> None:
        if self._server is None:
            loop = asyncio.get_running_loop()
            self._server = await loop.create_server(self._protocol, sock=self._socket, ssl=self._tls)

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self._server = None
            self._socket = _bind(self.port)


def _bind(port: int) -> socket.socket:
    # asyncio switches Nagle's algorithm off only on sockets that name their protocol.
    bound = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind((LOOPBACK, port))
    return bound


def options() -> dict[str, Any]:
    return json.loads(sys.argv[1])


async def obey(commands: object) -> None:
    """Call the method of `commands` that each line of standard input names, until the parent closes it."""
    # Ctrl-C reaches the whole process group, and the interrupted test still needs us for its teardown.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, *arguments = json.loads(line)
        try:
            result = getattr(commands, name)(*arguments)
            reply = {"result": await result if inspect.isawaitable(result) else result}
        except Exception as error:
            reply = {"error": f"{name}: {error!r}"}
        print(json.dumps(reply), flush=True)
