"""Real Redis servers in the two settings that trouble Celery: as a cluster, and behind a link that goes silent."""

import socket
import subprocess
import threading
from contextlib import suppress

import redis

from tests.support.programs import eventually, find, free_port

_LAST_SLOT = 16383


def start_cluster(stack, folder):
    """Two nodes that last as long as the `ExitStack`. Returns the URL of the one that holds no slot."""
    (empty, empty_port, _), (full, full_port, gossip_port) = (_node(stack, folder / name) for name in "ab")
    full.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, _LAST_SLOT)
    empty.execute_command("CLUSTER", "MEET", "127.0.0.1", full_port, gossip_port)
    for node in (empty, full):
        eventually(lambda node=node: b"cluster_state:ok" in node.execute_command("CLUSTER", "INFO"))
    return f"redis://127.0.0.1:{empty_port}/0"


def _node(stack, folder):
    folder.mkdir()
    port, gossip_port = free_port(), free_port()
    command = [find("redis-server", "Redis (apt install redis-server)"), "--bind", "127.0.0.1", "--save", ""]
    command += ["--port", str(port), "--cluster-enabled", "yes", "--cluster-port", str(gossip_port)]
    server = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
    stack.callback(server.kill)
    client = stack.enter_context(redis.Redis("127.0.0.1", port, protocol=2))

    def answers():
        with suppress(redis.ConnectionError):
            return client.ping()

    eventually(answers)
    return client, port, gossip_port


class Proxy:
    """Passes bytes to a port of this machine."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._silent = [], set()
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        """As a firewall that has forgotten them: the open connections stay open and carry nothing. New ones work."""
        self._silent.update(self._sockets)

    def close(self):
        for each in (self._listener, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = [self._listener.accept()[0], socket.create_connection(self._target)]
                self._sockets += ends
                for source, sink in (ends, ends[::-1]):
                    threading.Thread(target=self._pass_on, args=[source, sink], daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and source not in self._silent:
                sink.sendall(data)
            if source not in self._silent:
                sink.shutdown(socket.SHUT_WR)
