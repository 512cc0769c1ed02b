import json
import re
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest
import requests

from tests.support.programs import eventually
from tests.support.trades import submission


@pytest.mark.first_start
def test_a_newcomer_gets_a_working_demo(site):
    del site.env["BUNKERFLOW_API_KEYS"]
    server = site.serve("--demo")

    curl = re.search(r"^ +(curl .*)$", server.output, re.MULTILINE)[1]
    reply = subprocess.run(curl, shell=True, capture_output=True, env=site.env)
    assert json.loads(reply.stdout)["data"]["outcome"] == "Accepted"
    assert "api_open" in server.output

    eventually(lambda: len(site.api.all("/events", sourceSystem="trading-desk")) == 25)
    eventually(lambda: len(site.api.all("/events", sourceSystem="erp")) == 18)
    eventually(lambda: {row["EventId"] for row in site.lake_rows()} == {e["eventId"] for e in site.api.all("/events")})

    browser = requests.Session()
    login = browser.get(f"{site.api.url}/admin/login/")
    for stylesheet in re.findall(r'href="(/static/[^"]+\.css)"', login.text):
        assert browser.get(site.api.url + stylesheet).status_code == 200
    password = re.search(r"user admin, password (\w+)", server.output)[1]
    form = {"username": "admin", "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post(f"{site.api.url}/admin/login/", form)
    letters = browser.get(f"{site.api.url}/admin/messaging/deadletter/?q=ERP-0-14").text
    assert "fails the IMO check digit" in letters
    assert "ERP-0-7" not in letters

    assert server.stop() == 0
    again = site.serve()
    assert password not in again.output
    assert "user admin, password" not in again.output
    assert site.api.get("/mock-sources/erp/trades").status == 404


@pytest.mark.only_on("sqlite")
@pytest.mark.long
def test_the_server_handles_bodies_as_clients_send_them(site):
    server = site.serve()
    body = json.dumps(submission()).encode()
    assert site.api.post("/ingest/", iter([body[:20], body[20:]])).verdict == "Accepted"

    too_large = b" " * (9 * 1024 * 1024)
    for sent in (too_large, iter([too_large])):
        reply = site.api.post("/ingest", sent)
        assert (reply.status, reply.error["code"]) == (413, "body_too_large")

    for path, key, status in (
        ("/ingest", site.api.KEY, 413),
        ("/ingest", "wrong", 401),
        ("/ingest/file", site.api.KEY, 400),
        ("/nowhere", site.api.KEY, 404),
    ):
        with closing(HTTPConnection("127.0.0.1", site.port)) as plain:
            plain.request("POST", path, too_large, {"X-Api-Key": key, "Content-Type": "application/json"})
            assert plain.getresponse().status == status

    for key, status in (("wrong", b"401"), (site.api.KEY, b"413")):
        with socket.create_connection(("127.0.0.1", site.port), timeout=30) as client:
            head = f"POST /ingest HTTP/1.1\r\nHost: x\r\nX-Api-Key: {key}\r\nContent-Length: 99000000\r\n\r\n"
            client.sendall(head.encode())
            assert client.recv(100).split()[1] == status

    tagged = site.api.request("GET", "/events?port=secret-port", headers={"X-Request-Id": "trace-7"})
    assert tagged.headers["X-Request-Id"] == "trace-7"
    line = eventually(lambda: [line for line in server.output.splitlines() if "trace-7" in line])[0]
    assert json.loads(line).items() >= {"event": "request", "path": "/events", "status": 200}.items()
    assert site.api.KEY not in server.output
    assert "secret-port" not in server.output

    second = site.run("serve", "--port", site.port)
    assert second.returncode != 0
    assert "Address already in use" in second.stderr
    assert "Traceback" not in second.stderr
