"""Stretches of a Kafka topic that were gone before they were read. Each fails `reconcile` until it is acknowledged."""

from collections.abc import Collection, Iterator
from typing import Any

import structlog
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from bunkerflow.audit import trail
from bunkerflow.messaging.models import StreamGap

log = structlog.get_logger(__name__)


class UnknownGap(Exception):
    pass


def record(gap: StreamGap) -> None:
    """Stores and logs a gap. Call it in the transaction that moves the position past the gap."""
    gap.save()
    place = {"group": gap.group, "topic": gap.topic, "partition": gap.partition}
    transaction.on_commit(lambda: log.error("kafka_gap", gap=gap.pk, cause=gap.cause, **place, error=str(gap)))


def unacknowledged() -> QuerySet[StreamGap]:
    return StreamGap.objects.filter(acknowledged_at=None).order_by("id")


def unacknowledged_messages() -> list[str]:
    """Says for each gap what happened and what to do."""
    return [
        f"Kafka gap {gap.pk}: {gap} Have the sender send again what is missing, "
        f"then run `bunkerflow gaps acknowledge {gap.pk}`."
        for gap in unacknowledged()
    ]


@transaction.atomic
def acknowledge(ids: Collection[int], actor: str, note: str = "") -> list[StreamGap]:
    """Returns those that nobody had acknowledged yet. Raises `UnknownGap`, and changes nothing, if an id names none."""
    found = [gap for gap in StreamGap.objects.order_by("id").select_for_update() if gap.pk in ids]
    if unknown := set(ids) - {gap.pk for gap in found}:
        raise UnknownGap(f"There is no gap {min(unknown)}. `bunkerflow gaps list` shows their numbers.")
    fresh = [gap for gap in found if not gap.acknowledged_at]
    for gap in fresh:
        before = to_json(gap)
        gap.acknowledged_at, gap.acknowledged_by, gap.note = timezone.now(), actor, note
        gap.save()
        trail.record(actor, "acknowledge", f"Kafka gap {gap.pk}", before=before, after=to_json(gap))
    return fresh


def to_json(gap: StreamGap) -> dict[str, Any]:
    return {
        "id": gap.pk,
        "cause": gap.cause,
        "group": gap.group,
        "topic": gap.topic,
        "partition": gap.partition,
        "expectedOffset": gap.expected_offset,
        "resumedOffset": gap.resumed_offset,
        "description": str(gap),
        "noticedAt": gap.noticed_at,
        "acknowledgedAt": gap.acknowledged_at,
        "acknowledgedBy": gap.acknowledged_by,
        "note": gap.note,
    }


def collect() -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "bunkerflow_kafka_gaps_unacknowledged",
        "Stretches of a topic that were gone before they were read, and wait for an operator.",
        unacknowledged().count(),
    )
