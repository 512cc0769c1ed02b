"""Clients that stall, against a real server."""

import json
import resource
import socket
import sys
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from tests.support.programs import eventually
from tests.support.trades import submission

pytestmark = [
    pytest.mark.only_on("sqlite"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux"),
]

# Cuts the limits to seconds. The server's child process imports the main script too.
IMPATIENT = """
from bunkerflow.web.serving import bridge, incoming, server
incoming.PATIENCE_SECONDS = server.IDLE_SECONDS = bridge.READER_PATIENCE_SECONDS = server.READER_PATIENCE_SECONDS = 4
"""


def head(path, *lines):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: x", *lines, "", ""]).encode()


def status(client):
    reply = HTTPResponse(client)
    reply.begin()
    reply.read()
    return reply.status


@pytest.fixture
def connect(site):
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 4096)), most))

    def send(data=b""):
        client = stack.enter_context(socket.create_connection(("127.0.0.1", site.port), timeout=60))
        client.sendall(data)
        return client

    with ExitStack() as stack:
        yield send


def test_stalled_clients_hold_up_nobody(site, connect):
    key = site.run_json("keys", "create", "once", "--scope", "ingest", "--rate", "1")["key"]
    server, body = site.serve("--api-only"), json.dumps(submission()).encode()
    declared = [f"Content-Length: {len(body)}", "Content-Type: application/json"]

    slow = connect(head("/ingest", f"X-Api-Key: {key}", *declared) + body[:9])
    for _ in range(20):
        connect(head("/admin/login/", f"Cookie: csrftoken={'a' * 32}", "Content-Length: 99"))
        connect(head("/ingest", f"X-Api-Key: {site.api.KEY}", *declared))
    for _ in range(1100):
        connect()
    assert status(connect(head("/ingest", *declared))) == 401
    assert status(connect(head("/admin/login/", "Content-Length: 99000000"))) == 413
    assert (site.api.get("/health/live").status, site.api.push("2").status) == (200, 202)

    slow.sendall(body[9:])
    assert status(slow) == 202, "waiting for its body must not cost a request twice"

    invited = connect(head("/ingest", f"X-Api-Key: {site.api.KEY}", "Expect: 100-continue", *declared))
    assert invited.recv(100).startswith(b"HTTP/1.1 100")
    invited.sendall(body)
    assert status(invited) == 200

    cut_off = connect(head("/ingest/file?sourceSystem=cut", f"X-Api-Key: {site.api.KEY}", "Transfer-Encoding: chunked"))
    lines = json.dumps(submission()["fields"]).encode() + b"\n"
    cut_off.sendall(b"%x\r\n%s\r\n" % (len(lines), lines))
    cut_off.close()
    eventually(lambda: '"/ingest/file", "status": 400' in server.output)
    assert site.api.all("/events", sourceSystem="cut") == []

    server.terminate()
    assert server.wait(timeout=30) == 0
    assert "Traceback" not in server.output


def test_every_wait_ends(site, connect):
    (site.folder / "impatient.py").write_text(
        f"import django\ndjango.setup()\n{IMPATIENT}\n"
        "if __name__ == '__main__':\n    from bunkerflow.cli import main\n    main()"
    )
    command = [sys.executable, "impatient.py", "serve", "--api-only", "--port", str(site.port)]
    server = site.spawn(command, DJANGO_SETTINGS_MODULE="bunkerflow.settings")
    eventually(lambda: "BunkerFlow is running" in server.output)

    idle, half_a_head = connect(), connect(b"GET /health HTTP/1.1\r\nHo")
    stranger = connect(head("/ingest", "Content-Length: 99"))
    sender = connect(head("/ingest", f"X-Api-Key: {site.api.KEY}", "Transfer-Encoding: chunked"))
    form = connect(head("/admin/login/", "Content-Length: 99"))
    reader = connect(b"GET /static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js HTTP/1.1\r\n\r\n" * 20)

    assert [status(client) for client in (stranger, sender, form)] == [401, 408, 408]
    assert [client.recv(1) for client in (idle, half_a_head, stranger, sender, form)] == [b""] * 5

    def is_dropped():
        try:
            reader.send(b"\r\n")
        except OSError:
            return True

    eventually(is_dropped)
    assert "Traceback" not in server.output
