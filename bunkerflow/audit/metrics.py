from collections.abc import Iterator

from django.db.models import Min
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from bunkerflow.audit import kinds
from bunkerflow.audit.models import Log


def collect() -> Iterator[Metric]:
    log, now = Log.current() or Log(), timezone.now()
    oldest = min(kind.waiting().aggregate(at=Min(kind.waiting_since))["at"] or now for kind in kinds.registered)
    yield GaugeMetricFamily("bunkerflow_seal_leaves", "Leaves in the audit log.", log.size)
    yield GaugeMetricFamily(
        "bunkerflow_seal_lag_seconds",
        "How long the oldest event, act or order step has waited for the audit log.",
        max(0, (now - oldest).total_seconds()),
    )
    yield GaugeMetricFamily(
        "bunkerflow_seal_stopped",
        "1 while sealing has stopped, because it might contradict an earlier checkpoint.",
        bool(log.stopped_by),
    )
