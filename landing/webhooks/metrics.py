from collections.abc import Iterator

from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from landing.webhooks import status


def collect() -> Iterator[Metric]:
    backlog = GaugeMetricFamily(
        "bunkerflow_webhook_backlog", "Messages that a webhook has yet to take.", labels=["webhook"]
    )
    age = GaugeMetricFamily(
        "bunkerflow_webhook_age_seconds", "How long the oldest queued one has waited.", labels=["webhook"]
    )
    for each in status.of_all():
        if each.settings:
            backlog.add_metric([each.endpoint.name], each.waiting)
            age.add_metric([each.endpoint.name], (timezone.now() - each.since).total_seconds() if each.since else 0)
    yield backlog
    yield age
