"""What every route has in common."""

import json
import re

import pytest

from tests.support.trades import submission

OPEN_ROUTES = {"/", "/health", "/health/live", "/health/ready", "/metrics", "/openapi/v1.json", "/docs"}


def test_every_route_needs_a_key_unless_it_is_known_to_be_open(api):
    routes = [route.split() for route in api.get("/").data["routes"] if "/admin/" not in route]
    assert ["POST", "/ingest"] in routes
    for method, template in routes:
        path = re.sub(r"\{\w+\}", "1", template)
        missing, wrong = (api.request(method, path, b"{", {"X-Api-Key": key}) for key in (None, "wr\xf8ng"))
        if path in OPEN_ROUTES:
            assert missing.status == 200, path
        else:
            assert (missing.status, missing.verdict) == (401, "api_key_missing"), path
            assert (wrong.status, wrong.verdict) == (401, "api_key_invalid"), path


def test_any_key_of_the_list_works(api, settings):
    settings.BUNKERFLOW_API_KEYS = ["old", "new"]
    assert [api.request("GET", "/events", headers={"X-Api-Key": key}).status for key in ("old", "new", "ol")] == [
        200,
        200,
        401,
    ]


def test_without_keys_only_a_loopback_server_is_open_and_only_to_its_own_machine(api, settings):
    def status(**headers):
        return api.request("GET", "/events", headers={"X-Api-Key": None, "Host": "localhost:8080"} | headers).status

    settings.BUNKERFLOW_API_KEYS = []
    assert status() == 401
    settings.BUNKERFLOW_OPEN_WITHOUT_KEYS = True
    assert status() == status(Origin="http://localhost:8080") == 200
    assert status(Host="rebound.example") == status(Origin="https://other.example") == 401
    settings.BUNKERFLOW_API_KEYS = ["a key"]
    assert status() == 401


@pytest.mark.parametrize(
    ("method", "path", "headers", "status", "code"),
    [
        ("GET", "/nothing", {}, 404, "not_found"),
        ("POST", "/nothing/", {}, 404, "not_found"),
        ("GET", "/dead-letters/999999999999999999999999", {}, 404, "not_found"),
        ("GET", "/ingest", {}, 405, "method_not_allowed"),
        ("DELETE", "/events", {"Accept": "text/html"}, 405, "method_not_allowed"),
        ("POST", "/ingest", {"Content-Type": "application/x-www-form-urlencoded"}, 415, "unsupported_media_type"),
        ("POST", "/ingest", {"Content-Encoding": "gzip"}, 415, "unsupported_media_type"),
        *[
            ("GET", f"/events?{query}", {}, 400, "invalid_request")
            for query in (
                "limit=0",
                "limit=x",
                "offset=-1",
                f"offset={10**30}",
                "port=%00",
                "from=soon",
                "from=2026-08-01%2B02:00",
                "to=0001-01-01T00:00%2B05",
            )
        ],
        ("GET", "/trades?format=xml", {}, 400, "invalid_request"),
        ("GET", "/dead-letters?state=lost", {}, 400, "invalid_request"),
        ("GET", "/trades/summary?from=2026-08-02&to=2026-08-01", {}, 400, "invalid_range"),
    ],
)
def test_every_failure_is_in_the_envelope(api, method, path, headers, status, code):
    reply = api.request(method, path, submission() if method == "POST" else b"", headers)
    assert (reply.status, reply.verdict) == (status, code)
    assert reply.error.keys() == {"code", "message", "details"}


def test_a_browser_is_sent_to_the_admin(api):
    assert api.request("GET", "/", headers={"Accept": "text/html,*/*"}).headers["Location"] == "/admin/"


def test_the_api_docs_load_nothing_from_elsewhere_and_their_examples_work(api):
    assets = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").content.decode())
    assert assets
    assert all(asset.startswith("/static/") and api.get(asset).status == 200 for asset in assets)

    operation = api.get("/openapi/v1.json").content
    examples = json.loads(operation)["paths"]["/ingest"]["post"]["requestBody"]["content"]["application/json"][
        "examples"
    ]
    verdicts = [api.post("/ingest", example["value"]).verdict for example in examples.values()]
    assert verdicts == ["Accepted", "Amended", "Cancelled"]


def test_the_simulated_systems_are_fixed_by_count_and_seed(api, settings):
    settings.BUNKERFLOW_DEMO_URL = "http://127.0.0.1:1"
    erp = api.get("/mock-sources/erp/trades", count=999, seed=3).json
    assert len(erp) == 200
    assert erp[:10] == api.get("/mock-sources/erp/trades/", seed=3).json != api.get("/mock-sources/erp/trades").json

    batch = [{"sourceSystem": "any", "sourceRecordId": each["sourceRecordId"], "fields": each} for each in erp]
    results = api.post("/ingest/batch", batch).data["results"]
    assert [number for number, result in enumerate(results, 1) if "error" in result] == list(range(7, 201, 7))


def test_a_proxy_does_not_open_a_keyless_server_to_everyone(api, settings):
    settings.BUNKERFLOW_API_KEYS, settings.BUNKERFLOW_OPEN_WITHOUT_KEYS = [], True
    headers = {"X-Api-Key": None, "Host": "127.0.0.1:8080", "X-Forwarded-For": "203.0.113.9"}
    assert api.request("GET", "/events", headers=headers).status == 401


def test_other_hosts_are_refused_except_to_probes(api, settings):
    def status(path, host):
        return api.request("GET", path, headers={"Host": host}).status

    assert status("/events", "compose_name:8080") == 200
    settings.ALLOWED_HOSTS = ["bunkers.example", "[::1]"]
    assert [status("/events", host) for host in ("Bunkers.example:8443", "[::1]:80", "other")] == [
        200,
        200,
        400,
    ]
    assert {status(path, "10.1.2.3:8080") for path in ("/health", "/health/live", "/health/ready", "/metrics")} == {200}


def test_invented_methods_and_sources_do_not_grow_the_metrics(api):
    api.post("/ingest/batch", [submission(str(number), "real") for number in range(2)])
    api.post("/ingest/batch", [submission("1", f"invented-{number}") for number in range(60)])
    assert api.request("INVENTED", "/events").status == 405

    metrics = api.get("/metrics").content.decode()

    assert "INVENTED" not in metrics
    assert len(set(re.findall('source="(invented-.*?)"', metrics))) == 19
    assert 'source="real"' in metrics
