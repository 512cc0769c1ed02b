"""How far each Kafka consumer group is behind. Consumers store it, so that any process can show it."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from bunkerflow.messaging import streams
from bunkerflow.messaging.models import StreamPosition
from bunkerflow.runtime import counters

_LAG = "kafka_lag"
_FORGOTTEN_AFTER = timedelta(minutes=5)


class Lag(NamedTuple):
    group: str
    topic: str
    messages: int
    measured_at: datetime | None
    """When the partition that was measured longest ago was; None if there is one that no consumer has read yet."""


def store(group: str, behind: Mapping[tuple[str, int], int]) -> None:
    """Stores how far a group is behind. `behind` is by topic and partition."""
    counters.put(_LAG, {(group, topic, str(partition)): count for (topic, partition), count in behind.items()})


def current() -> list[Lag]:
    """Returns the lag of every topic that this process's settings subscribe to, and any other that is being read."""
    subscribed = {(each.group, topic) for each in streams.all_subscriptions() for topic in each.topics}
    measured: dict[tuple[str, str], dict[int, counters.Total]] = {key: {} for key in subscribed}
    for (group, topic, partition), total in counters.totals(_LAG).items():
        if (group, topic) in subscribed or timezone.now() - total.updated_at < _FORGOTTEN_AFTER:
            measured.setdefault((group, topic), {})[int(partition)] = total
    return [_lag(group, topic, by_partition) for (group, topic), by_partition in sorted(measured.items())]


def _lag(group: str, topic: str, measured: Mapping[int, counters.Total]) -> Lag:
    """Sums the lag over the partitions that the topic has now.

    One may be unread because a stranger in the group was given it.
    """
    existing = set(StreamPosition.objects.filter(group=group, topic=topic).values_list("partition", flat=True))
    totals = [total for partition, total in measured.items() if partition in existing or not existing]
    oldest = min((each.updated_at for each in totals), default=None)
    return Lag(group, topic, sum(each.value for each in totals), None if existing - set(measured) else oldest)


def collect() -> Iterator[Metric]:
    messages = GaugeMetricFamily(
        "bunkerflow_kafka_lag", "Messages on the topic that the group has yet to handle.", labels=["group", "topic"]
    )
    measured = GaugeMetricFamily(
        "bunkerflow_kafka_lag_measured_timestamp_seconds",
        "When a consumer last measured that; 0 if none has.",
        labels=["group", "topic"],
    )
    for lag in current():
        messages.add_metric([lag.group, lag.topic], lag.messages)
        measured.add_metric([lag.group, lag.topic], lag.measured_at.timestamp() if lag.measured_at else 0)
    yield messages
    yield measured
