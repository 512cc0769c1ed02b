"""Renders the metrics for Prometheus. The business figures are read from the database at each scrape."""

from collections.abc import Iterator

import structlog
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.web.metrics import DATABASE_UP, collectors

log = structlog.get_logger(__name__)

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _FromDatabase(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            metrics, reachable = [metric for collect in collectors for metric in collect()], True
        except DATABASE_AWAY as error:
            log.error("database_unavailable", error=describe(error))
            metrics, reachable = [], False
        yield GaugeMetricFamily("bunkerflow_database_up", DATABASE_UP, reachable)
        yield from metrics


def render() -> bytes:
    return generate_latest(_FromDatabase()) + generate_latest(REGISTRY)
