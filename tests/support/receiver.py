"""A webhook's other side, which checks signatures with the library of Standard Webhooks."""

import json
import threading
from base64 import b64encode
from collections import deque
from contextlib import suppress
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

SECRET = "whsec_" + b64encode(b"a secret of thirty-two bytes....").decode()


class Call(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_float=Decimal)

    def verified(self, secret=SECRET):
        Webhook(secret).verify(self.body, self.headers)
        return self.json


class Receiver(ThreadingHTTPServer):
    """Gives the `answers` in turn, and then asks `answer`.

    An answer is a status, a status with headers, or a function that writes to the connection.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/hooks/T0KEN"
        self.answers, self.answer = deque(), lambda call: 204
        self.calls, self.taken = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def section(self, name="erp", kinds=("trades",)):
        return f'[webhooks.{name}]\nurl = "{self.url}"\nsecret_env = "HOOK_SECRET"\nkinds = {json.dumps(kinds)}\n'

    def heard(self):
        """The messages that it has taken since it was last asked."""
        taken, self.taken = self.taken, []
        return [call.verified() for call in taken]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(OSError):  # the sender may be killed
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        call = Call(self.path, dict(self.headers), self.rfile.read(length))
        if len(call.body) < length:
            return
        self.server.calls.append(call)
        answer = self.server.answers.popleft() if self.server.answers else self.server.answer(call)
        if callable(answer):
            self.close_connection = True
            answer(self.wfile)
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status < 300:
            self.server.taken.append(call)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
