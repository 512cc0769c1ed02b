from collections import Counter
from collections.abc import Iterator

from django.db.models import Count
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from bunkerflow.contract.events import Channel
from ingestion import config
from ingestion.models import Drift
from ingestion.monitoring import source_status, totals

_MOST_UNCONFIGURED = 20


def collect() -> Iterator[Metric]:
    records = CounterMetricFamily("bunkerflow_records", "Records received.", labels=["outcome", "channel"])
    counts = totals.by_channel()
    for outcome in totals.OUTCOMES:
        for channel in Channel:
            records.add_metric([outcome, channel.lower()], counts[channel, outcome])
    yield records
    yield from _by_source()


def _by_source() -> list[Metric]:
    last_success = GaugeMetricFamily(
        "bunkerflow_source_last_success_timestamp_seconds",
        "When the source was last pulled to its end or, if it is not pulled, last gave a usable record; 0 if never.",
        labels=["source"],
    )
    stale_after = GaugeMetricFamily(
        "bunkerflow_source_stale_after_seconds", "How long the source may be silent.", labels=["source"]
    )
    pull_failing = GaugeMetricFamily(
        "bunkerflow_source_pull_failing", "1 if the source's latest pull did not finish.", labels=["source"]
    )
    drift = CounterMetricFamily(
        "bunkerflow_source_drift", "Field names that have appeared or disappeared.", labels=["source"]
    )
    drifted = dict(Drift.objects.values_list("source").annotate(Count("id")))
    for source in _shown(source_status.of_all_sources()):
        labels = [source.name]
        last_success.add_metric(labels, source.last_success.timestamp() if source.last_success else 0)
        drift.add_metric(labels, drifted.get(source.name, 0))
        if seconds := source.settings.stale_after_seconds:
            stale_after.add_metric(labels, seconds)
        if source.last_run:
            pull_failing.add_metric(labels, source.is_pull_failing)
    return [last_success, stale_after, pull_failing, drift]


def _shown(sources: list[source_status.SourceStatus]) -> list[source_status.SourceStatus]:
    """Keeps the configured sources, and the busiest of the others, since a sender can invent any number of names."""
    configured, records = config.current().sources, totals.by_source()
    others = Counter({source.name: records[source.name] for source in sources if source.name not in configured})
    names = {*configured, *dict(others.most_common(_MOST_UNCONFIGURED))}
    return [source for source in sources if source.name in names]
