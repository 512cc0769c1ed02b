"""One client for the API, whether it runs in this process or in another."""

import json
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from urllib.parse import urlencode

import requests
from django.test import Client

from tests.support.trades import submission


@dataclass
class Reply:
    status: int
    headers: dict
    content: bytes

    @property
    def json(self):
        return json.loads(self.content, parse_float=Decimal)

    @property
    def data(self):
        assert self.json["ok"] is True, self.json
        return self.json["data"]

    @property
    def error(self):
        assert self.json["ok"] is False, self.json
        return self.json["error"]

    @property
    def codes(self):
        return sorted(detail["code"] for detail in self.error["details"])

    @property
    def verdict(self):
        """The outcome of a push, or its error code."""
        return self.data["outcome"] if self.json["ok"] else self.error["code"]


class Api:
    KEY = "test-key"

    def __init__(self, send, url=""):
        self._send = send
        self.url = url

    @classmethod
    def in_process(cls):
        def send(method, path, body, headers):
            response = Client().generic(method, path, body, headers.pop("Content-Type", ""), headers=headers)
            return Reply(response.status_code, response.headers, response.getvalue())

        return cls(send)

    @classmethod
    def at(cls, url):
        def send(method, path, body, headers):
            with requests.Session() as session:
                session.trust_env = False
                response = session.request(
                    method, url + path, data=body, headers=headers, timeout=60, allow_redirects=False
                )
            return Reply(response.status_code, response.headers, response.content)

        return cls(send, url)

    def request(self, method, path, body=b"", headers=None):
        """A dict or a list is sent as JSON, anything else as it is. A header set to None is left out."""
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        headers = {"X-Api-Key": self.KEY, "Content-Type": "application/json"} | (headers or {})
        return self._send(method, path, body, {name: value for name, value in headers.items() if value is not None})

    def get(self, path, **query):
        return self.request("GET", f"{path}?{urlencode(query)}" if query else path)

    def post(self, path, body=b"", headers=None):
        return self.request("POST", path, body, headers)

    def push(self, record_id="1", source="desk", **changes):
        return self.post("/ingest", submission(record_id, source, **changes))

    def all(self, path, **query):
        """Every item of a paged list."""
        items = []
        for offset in count(step=500):
            page = self.get(path, limit=500, offset=offset, **query).data["items"]
            items += page
            if len(page) < 500:
                return items
        raise AssertionError

    def metric(self, sample):
        """The value of a sample, named exactly as /metrics prints it. None if it is not there."""
        lines = self.get("/metrics").content.decode().splitlines()
        return next((float(line.rpartition(" ")[2]) for line in lines if line.startswith(f"{sample} ")), None)
