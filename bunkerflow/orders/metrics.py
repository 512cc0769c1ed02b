from collections.abc import Iterator

from django.db.models import Count
from prometheus_client.core import GaugeMetricFamily, Metric

from bunkerflow.orders.carrier import breaker
from bunkerflow.orders.models import Step, Workflow, states
from bunkerflow.orders.regions import config, report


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
    if config.current():
        yield from _regions()


def _regions() -> Iterator[Metric]:
    silence = GaugeMetricFamily(
        "bunkerflow_region_peer_silent_seconds", "How long ago each peer region was last heard.", labels=["peer"]
    )
    for peer in report.peers():
        silence.add_metric([peer.name], peer.silent_seconds)
    yield silence
    yield GaugeMetricFamily(
        "bunkerflow_region_stopped",
        "1 while this region sells nothing, being restored from a backup or displaced by a copy.",
        bool(report.stoppage()),
    )
