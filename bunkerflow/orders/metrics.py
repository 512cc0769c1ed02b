from collections.abc import Iterator

from django.db.models import Count
from prometheus_client.core import GaugeMetricFamily, Metric

from bunkerflow.orders.carrier import breaker
from bunkerflow.orders.models import Step, Workflow, states


def collect() -> Iterator[Metric]:
    unfinished = GaugeMetricFamily("bunkerflow_workflows_unfinished", "Orders that have not ended.", labels=["status"])
    counts = dict(Workflow.objects.filter(status__in=states.UNFINISHED).values_list("status").annotate(Count("pk")))
    for status in states.UNFINISHED:
        unfinished.add_metric([str(status)], counts.get(status, 0))
    yield unfinished
    yield GaugeMetricFamily(
        "bunkerflow_order_undos_failing",
        "Cancellations and refunds that the carrier has not accepted yet, and that are being tried again.",
        Step.objects.filter(state__in=Step.OPEN).filter(state=Step.State.UNDO_FAILING).count(),
    )
    yield GaugeMetricFamily(
        "bunkerflow_carrier_circuit_open",
        "1 from when the carrier's circuit breaker opens until a booking or a payment is answered.",
        breaker.is_tripped(),
    )
