"""`/health/live` and `/metrics` for a worker process, which has no API."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from django.db import connection

from bunkerflow.contract import jsontext
from bunkerflow.web.metrics import exposition


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0].removesuffix("/"):
            case "/health/live":
                self._send(200, jsontext.dumps({"ok": True, "data": {"status": "live"}}))
            case "/metrics":
                self._send(200, exposition.render(), exposition.CONTENT_TYPE)
                connection.close()
            case _:
                error = {"code": "not_found", "message": "Try /health/live or /metrics.", "details": []}
                self._send(404, jsontext.dumps({"ok": False, "error": error}))

    def _send(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds and would drown the log."""


def start(host: str, port: int) -> None:
    server = ThreadingHTTPServer((host, port), _Handler)
    threading.Thread(target=server.serve_forever, name="probe", daemon=True).start()
