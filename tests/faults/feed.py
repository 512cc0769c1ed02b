"""A source system to pull from."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

_SECONDS_PER_REPLY = 0.2  # long enough for two pulls at once to meet


class Feed(ThreadingHTTPServer):
    """Shows each trade's newest version, numbered in the order of change so that a cursor can follow."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pulls = self.overlaps = 0
        self._rows, self._numbers = {}, count(1)
        self._lock, self._serving = threading.Lock(), threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def pull_settings(self):
        url = f"http://127.0.0.1:{self.server_port}/"
        # Its changes show in order, and a look-back would hide a cursor that had moved too far.
        return f'{{ url = "{url}", every_seconds = 1, since = {{ field = "change", lookback_numbers = 0 }} }}'

    def show(self, changes):
        with self._lock:
            for change in changes:
                if change.version > self._rows.get(change.record_id, {}).get("sourceVersion", 0):
                    self._rows[change.record_id] = change.fields | {"change": next(self._numbers)}

    def rows(self, since):
        self.overlaps += self._serving.locked()
        with self._serving:
            time.sleep(_SECONDS_PER_REPLY)
            self.pulls += 1
        with self._lock:
            return [row for row in self._rows.values() if row["change"] >= since]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        [since] = parse_qs(urlsplit(self.path).query).get("since", [0])
        body = json.dumps(self.server.rows(int(since))).encode()
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
