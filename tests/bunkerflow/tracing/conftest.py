import atexit
import logging

import pytest

from bunkerflow import tracing
from tests.bunkerflow.tracing.collector import Collector


@pytest.fixture
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture
def traced(collector, monkeypatch):
    """The collector, with this process sending to it."""
    for name, value in (collector.environment | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tracing, "_tracer", None)
    monkeypatch.setattr(logging.getLogger("opentelemetry.exporter.otlp.proto.http.trace_exporter"), "filters", [])
    tracing.configure()
    export = tracing._tracer.export
    collector.flush = export.processor.force_flush
    yield collector
    atexit.unregister(export.close)
    export.close()
    export.processor.shutdown()
