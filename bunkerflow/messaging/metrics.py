from collections.abc import Iterator

from django.db.models import Min, Sum
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from bunkerflow.messaging import destinations, outbox
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.relay import PUBLISH_RETRIES
from bunkerflow.runtime import counters


def collect() -> Iterator[Metric]:
    depth = GaugeMetricFamily("bunkerflow_outbox_depth", "Messages waiting to be published.", labels=["destination"])
    age = GaugeMetricFamily(
        "bunkerflow_outbox_age_seconds", "How long the oldest of them has waited.", labels=["destination"]
    )
    for name in destinations.registered:
        backlog = outbox.waiting(name).aggregate(messages=Sum("message_count"), since=Min("created_at"))
        depth.add_metric([name], backlog["messages"] or 0)
        age.add_metric([name], (timezone.now() - backlog["since"]).total_seconds() if backlog["since"] else 0)
    yield depth
    yield age
    yield CounterMetricFamily(
        "bunkerflow_publish_retries",
        "Sends to a broker that failed and will be repeated.",
        counters.total(PUBLISH_RETRIES),
    )
    yield GaugeMetricFamily(
        "bunkerflow_dead_letters_open",
        "Dead letters that wait for an operator.",
        DeadLetter.objects.filter(state=DeadLetter.State.OPEN).count(),
    )
