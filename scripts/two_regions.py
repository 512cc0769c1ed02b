"""Starts two regions on this machine, cuts their link, sells on both sides, heals it, and prints the sums."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from uuid import uuid4

import requests

_MANAGE = Path(__file__).parents[1] / "manage.py"
_KEY = uuid4().hex
_STOCK = "/api/v1/resources/SGSIN-VLSFO"
_OWN_VARIABLES = ("BUNKERFLOW_", "DATABASE_URL", "SERVICEBUS_", "KAFKA_", "REDIS_URL", "OTEL_")
_PATIENCE_SECONDS = 120

link_is_up = threading.Event()


class Region:
    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name, self._stack = name, stack
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url_for_peers = self._open_link()

    def start(self, peer: "Region") -> None:
        home = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        (home / "bunkerflow.toml").write_text(
            f'[region]\nname = "{self.name}"\nsync_seconds = 0.5\n'
            f'peers.{peer.name} = {{ url = "{peer.url_for_peers}", key_env = "PEER_KEY" }}\n'
        )
        env = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_VARIABLES)}
        env |= {"BUNKERFLOW_API_KEYS": _KEY, "PEER_KEY": _KEY, "BUNKERFLOW_LOG_LEVEL": "error"}
        command = [sys.executable, str(_MANAGE), "serve", "--port", str(self._port)]
        server = self._stack.enter_context(subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.DEVNULL))
        self._stack.callback(server.terminate)

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        with requests.Session() as session:
            session.trust_env = False
            headers = {"X-Api-Key": _KEY, "Content-Type": "application/json"}
            return session.request(
                method, f"http://127.0.0.1:{self._port}{path}", headers=headers, timeout=30, **options
            )

    def sell(self, tonnes: int) -> None:
        order = self.call("POST", "/api/v1/workflows", json={"correlationId": uuid4().hex, "payload": {}})
        path = f"/api/v1/workflows/{order.json()['data']['id']}"
        reply = self.call("POST", f"{path}/reserve", json={"resourceId": "SGSIN-VLSFO", "quantity": tonnes})
        if reply.ok:
            self.call("POST", f"{path}/complete").raise_for_status()
        print(f"  {self.name} sells {tonnes} t: {'done' if reply.ok else reply.json()['error']['message']}")

    def stock(self) -> Any:
        return self.call("GET", _STOCK).json().get("data", {})

    def _open_link(self) -> str:
        """Listens for the peer's calls. It passes them on while the link is up, and hangs up otherwise."""
        region = self

        class Link(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                with suppress(OSError):
                    if link_is_up.is_set():
                        reply = region.call("POST", self.path, data=body)
                        self.send_response_only(reply.status_code)
                        self.end_headers()
                        self.wfile.write(reply.content)

        server = self._stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Link))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self._stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(0.2)
    sys.exit(f"The regions did not get there within {_PATIENCE_SECONDS} s.")


def show(*regions: Region) -> None:
    for region in regions:
        stock = region.stock()
        shares = [*sorted(stock["regions"].items()), ("total", stock["total"])]
        sums = " | ".join(f"{name} {share['available']:>4} left, {share['consumed']:>4} sold" for name, share in shares)
        print(f"  as {region.name} sees it:  {sums}")


def main() -> None:
    with ExitStack() as stack:
        sg, nl = Region("sg", stack), Region("nl", stack)

        def agree() -> bool:
            return bool(sg.stock().get("regions") == nl.stock().get("regions"))

        link_is_up.set()
        sg.start(nl)
        nl.start(sg)
        wait_until(lambda: sg.call("GET", "/health/live") and nl.call("GET", "/health/live"))

        print("Singapore has 1000 t, and gives 400 t to Rotterdam.")
        sg.call("PUT", _STOCK, json={"available": 1000}).raise_for_status()
        sg.call(
            "POST", f"{_STOCK}/transfer", json={"correlationId": "1", "to": "nl", "quantity": 400}
        ).raise_for_status()
        wait_until(agree)
        show(sg, nl)

        print("The link is cut. Each sells its own share, and no more.")
        link_is_up.clear()
        for region, tonnes in [(sg, 450), (nl, 350), (nl, 150)]:
            region.sell(tonnes)
        show(sg, nl)

        print("The link is healed. Rotterdam can now ask Singapore for what it lacks.")
        link_is_up.set()
        for region, tonnes in [(nl, 150), (sg, 100)]:
            region.sell(tonnes)
        wait_until(agree)
        show(sg, nl)
        total = sg.stock()["total"]
        print(f"{total['consumed']} t sold + {total['available']} t left = {sum(total.values())} t.")
        if (total["consumed"], total["available"]) != (950, 50):
            sys.exit("The sums are wrong.")


if __name__ == "__main__":
    main()
