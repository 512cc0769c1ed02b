"""A source's API on a local port. A test says how it answers."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.trades import trade

START = datetime(2026, 8, 1, tzinfo=UTC)


@dataclass
class Request:
    target: str
    headers: object
    form: dict

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Answer:
    body: object = b""
    """Bytes, an iterator of them, or a value to send as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Answer()


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: []
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def answers(self, *answers):
        """In turn. The last is then repeated."""
        waiting = list(answers)
        self.answer = lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        self.server.requests.append(request := Request(self.path, self.headers, form))
        answer = self.server.answer(request)
        if answer is HANG_UP:
            return
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        body = json.dumps(answer.body).encode() if isinstance(answer.body, dict | list) else answer.body
        with suppress(ConnectionError):
            self.send_response_only(answer.status)
            for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines([body] if isinstance(body, bytes) else body)

    do_POST = do_GET


def rows(*numbers, **changes):
    return [trade(tradeReference=f"T-{number}", **changes) for number in numbers]


def at(hour):
    return f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}"


def stamped(number, hour, **changes):
    return trade(tradeReference=f"T-{number}", lastModified=at(hour), **changes)
