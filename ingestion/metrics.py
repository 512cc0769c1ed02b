from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from bunkerflow.contract.events import Channel
from ingestion import config, totals


def collect() -> Iterator[Metric]:
    records = CounterMetricFamily("bunkerflow_records", "Records received.", labels=["outcome", "channel"])
    counts = totals.by_channel()
    for outcome in totals.OUTCOMES:
        for channel in Channel:
            records.add_metric([outcome, channel.lower()], counts[channel, outcome])
    yield records

    last_success = GaugeMetricFamily(
        "bunkerflow_source_last_success_timestamp_seconds",
        "When the source last gave a usable record or finished a pull; 0 if it never has.",
        labels=["source"],
    )
    stale_after = GaugeMetricFamily(
        "bunkerflow_source_stale_after_seconds", "How long the source may be silent.", labels=["source"]
    )
    configured, heard = config.current().sources, totals.last_success()
    for name in sorted({*configured, *heard}):
        last_success.add_metric([name], heard[name].timestamp() if name in heard else 0)
        if name in configured and (seconds := configured[name].stale_after_seconds):
            stale_after.add_metric([name], seconds)
    yield last_success
    yield stale_after
