"""Switching traces on, and what a real process does with them."""

import json
import socket
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from bunkerflow import tracing
from bunkerflow.tracing import switch
from tests.bunkerflow.tracing.collector import Caller, attributes
from tests.support.programs import free_port
from tests.support.site import ROOT
from tests.support.trades import submission

pytestmark = pytest.mark.only_on("sqlite")

ENDPOINT = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}
IMPORT = "import_file", ROOT / "samples/inputs/trades.csv", "--source", "desk"


@pytest.mark.parametrize(
    ("environ", "is_on"),
    [
        ({"OTEL_SERVICE_NAME": "api", "OTEL_EXPORTER_OTLP_ENDPOINT": ""}, False),
        (ENDPOINT, True),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "https://127.0.0.1:1/v1/traces"}, True),
        ({"OTEL_TRACES_EXPORTER": "otlp"}, True),
        (ENDPOINT | {"OTEL_SDK_DISABLED": "TRUE"}, False),
        (ENDPOINT | {"OTEL_TRACES_EXPORTER": "none", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, False),
    ],
)
def test_the_standard_variables_are_the_switch(environ, is_on):
    assert switch.is_wanted(environ) is is_on


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318"),
    ],
)
def test_a_setting_that_would_lose_every_span_is_refused_by_name(name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        switch.is_wanted(ENDPOINT | {name: value})


def test_a_missing_extra_is_named(collector, monkeypatch):
    monkeypatch.setenv(*collector.environment.popitem())
    monkeypatch.delitem(sys.modules, "bunkerflow.tracing.spans", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry", None)
    with pytest.raises(ImproperlyConfigured, match=r"opentelemetry is not installed. Install bunkerflow\[traces\]"):
        tracing.configure()


def test_a_collector_that_refuses_is_logged_once_and_found_by_the_check(traced, caplog):
    assert tracing.check() == ""
    traced.status = 401
    for _ in range(3):
        with tracing.span("work"):
            pass
        traced.flush()

    assert ["401" in each.getMessage() for each in caplog.records] == [True]
    assert "401" in tracing.check()


def test_a_short_command_sends_its_spans_before_it_exits(site, collector):
    done = site.run(*IMPORT, **collector.environment, OTEL_EXPORTER_OTLP_HEADERS="x-token=abc")

    [root] = collector.named("import file")
    assert collector.paths(root) == ["accept", "accept > land events"]
    assert attributes(collector.resources[0].resource)["service.name"] == "bunkerflow"
    assert collector.headers[0]["x-token"] == "abc"
    [line] = [json.loads(each) for each in done.stderr.splitlines() if '"imported"' in each]
    assert line["trace_id"] == root.trace_id.hex()


@pytest.mark.long
def test_nothing_of_opentelemetry_is_loaded_while_it_is_off(site):
    loaded = site.run(*IMPORT, PYTHONPROFILEIMPORTTIME="1").stderr
    assert ("bunkerflow.tracing" in loaded, "opentelemetry" in loaded) == (True, False)


@pytest.mark.long
def test_a_command_does_not_wait_out_a_dead_collector(site):
    usual = site.run(*IMPORT).returncode
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, said in [(silent.getsockname()[1], "too slow"), (free_port(), "refused")]:
            settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}", "OTEL_EXPORTER_OTLP_TIMEOUT": "9999"}
            process = site.start(*IMPORT, **settings)
            assert (process.wait(50), process.output.count(said)) == (usual, 1)


@pytest.mark.long
def test_a_server_sends_its_last_spans_as_it_stops_and_a_slow_body_is_one_request(site, collector):
    server = site.serve(**collector.environment, OTEL_BSP_SCHEDULE_DELAY="600000")
    caller = Caller()
    body = json.dumps(submission()).encode() + b" " * 200_000

    assert site.api.post("/ingest", body, caller.headers | {"Expect": "100-continue"}).status == 202

    assert server.stop() == 0
    assert len(collector.paths(caller)) == len(collector.spans) == 4
