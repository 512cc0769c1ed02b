"""Running totals kept in the database, so that they cover every process and survive a restart."""

import json
import threading
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max, Sum
from django.utils import timezone

from bunkerflow.database import sql
from bunkerflow.runtime.models import Counter

_SHARDS = 16

Labels = tuple[str, ...]


class Total(NamedTuple):
    value: int
    updated_at: datetime


def add(name: str, amounts: Mapping[Labels, int]) -> None:
    """Adds to the totals.

    Commits with the caller's transaction. Call it last there: it holds row locks until the end.
    """
    shard, now = threading.get_native_id() % _SHARDS, timezone.now()
    rows = [(name, json.dumps(labels), shard, amount, now) for labels, amount in amounts.items()]
    sql.add_or_insert(Counter, ["name", "labels", "shard"], "value", "updated_at", rows)


def put(name: str, values: Mapping[Labels, int]) -> None:
    """Replaces the values of a gauge. Never use `add` on the same name."""
    now = timezone.now()
    rows = [
        Counter(name=name, labels=json.dumps(labels), shard=0, value=value, updated_at=now)
        for labels, value in sorted(values.items())
    ]
    Counter.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["name", "labels", "shard"], update_fields=["value", "updated_at"]
    )


def totals(name: str) -> dict[Labels, Total]:
    rows = Counter.objects.filter(name=name).values_list("labels").annotate(Sum("value"), Max("updated_at"))
    return {tuple(json.loads(labels)): Total(int(value), updated_at) for labels, value, updated_at in rows}


def total(name: str) -> int:
    return int(Counter.objects.filter(name=name).aggregate(sum=Sum("value"))["sum"] or 0)
