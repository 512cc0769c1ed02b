from collections.abc import Iterator

from django.db.models import Min, Sum
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from landing import store
from landing.models import LakeTie, Landing, Reconciliation


def collect() -> Iterator[Metric]:
    yield GaugeMetricFamily("bunkerflow_landed_events", "Events in the query store.", store.landed_count())
    backlog = Landing.unwritten().aggregate(events=Sum("event_count"), since=Min("landed_at"))
    yield GaugeMetricFamily(
        "bunkerflow_lake_backlog_events",
        "Landed events that are not yet in the lake.",
        backlog["events"] or 0,
    )
    yield GaugeMetricFamily(
        "bunkerflow_lake_lag_seconds",
        "How long the oldest of them has waited.",
        (timezone.now() - backlog["since"]).total_seconds() if backlog["since"] else 0,
    )
    yield GaugeMetricFamily(
        "bunkerflow_lake_stopped",
        "1 while writing has stopped, because the lake holds what the database does not account for.",
        bool(LakeTie.get().disputed_file),
    )
    last = Reconciliation.last()
    yield GaugeMetricFamily(
        "bunkerflow_reconcile_discrepancies",
        "What the last scheduled or full reconciliation found.",
        last.discrepancies if last else None,
    )
    yield GaugeMetricFamily(
        "bunkerflow_reconcile_last_run_timestamp_seconds",
        "When the last scheduled or full reconciliation ended.",
        last.finished_at.timestamp() if last else None,
    )
