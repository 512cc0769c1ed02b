"""Placing orders through the API, and a carrier for them to call."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from django.db import connection

STOCK = "SGSIN-VLSFO"
ADDRESS = "Eastern Anchorage, Singapore"


class Orders:
    def __init__(self, api):
        self.api = api

    def put_stock(self, available, resource=STOCK):
        return self.api.request("PUT", f"/api/v1/resources/{resource}", {"name": "Fuel", "available": available})

    def stock(self, resource=STOCK):
        """Available, reserved and consumed."""
        data = self.api.get(f"/api/v1/resources/{resource}").data
        return tuple(Decimal(data[name]) for name in ("available", "reserved", "consumed"))

    def post_workflow(self, body, key="key"):
        return self.api.post("/api/v1/workflows", body, {"X-Idempotency-Key": key})

    def create(self, payload=None):
        return self.post_workflow({"payload": payload or {}}, str(uuid4())).data["id"]

    def reserved(self, quantity=10, payload=None):
        id = self.create(payload)
        assert self.reserve(id, quantity).data["status"] == "Reserved"
        return id

    def get(self, id):
        return self.api.get(f"/api/v1/workflows/{id}").data

    def all(self, **query):
        return self.api.all("/api/v1/workflows", **query)

    def steps(self, id):
        return [f"{step['name']} {step['status']}" for step in self.get(id)["steps"]]

    def do(self, id, action, **body):
        return self.api.post(f"/api/v1/workflows/{id}/{action}", body)

    def reserve(self, id, quantity, resource=STOCK):
        return self.do(id, "reserve", resourceId=resource, quantity=quantity)

    def dispatch(self, id, mode=None, to=ADDRESS):
        return self.do(id, "dispatch", destinationAddress=to, mode=mode)

    def saga(self, key="saga", **changes):
        order = {"correlationId": key, "resourceId": STOCK, "quantity": 10, "destinationAddress": ADDRESS}
        return self.api.post("/api/v1/workflows/saga", order | {"amount": 6000} | changes)

    def of_saga(self, key="saga"):
        [workflow] = self.all(correlationId=key)
        return workflow


def race(calls):
    """Starts the calls together, each in a thread with its own connection, and returns their results in order."""
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            start.wait(60)
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@contextmanager
def scripted_carrier(answer):
    """Yields the address of a server that replies with `answer(method, path, headers, body)`.

    That returns a status, a body and perhaps headers, or None to hang up.
    """

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.command, self.path, self.headers, body):
                status, content, headers = (*reply, {})[:3]
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # the caller may be dead by the time of the reply
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
