from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from landing.deals.reports import queries
from landing.deals.upkeep import following


def collect() -> Iterator[Metric]:
    yield GaugeMetricFamily("bunkerflow_deals_pending", "Changes that the deals do not show yet.", following.pending())
    since = following.FOLLOWER.waiting().aggregate(since=Min("landed_at"))["since"]
    yield GaugeMetricFamily(
        "bunkerflow_deals_lag_seconds",
        "How long ago the oldest event landed that the matcher has yet to read.",
        (timezone.now() - since).total_seconds() if since else 0,
    )
    counts = dict(queries.breaks({"state": "open"}).order_by().values_list("code").annotate(Count("pk")))
    breaks = GaugeMetricFamily("bunkerflow_open_breaks", "Breaks that wait for an operator.", labels=["code"])
    for code in queries.CODES:
        breaks.add_metric([code], counts.get(code, 0))
    yield breaks
