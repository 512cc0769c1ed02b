"""A running checksum of all that the matcher has read and written.

While the tables add up to it, nothing else has touched them. That is much quicker to show than that they equal a
fresh match. Only the holder of the matcher's lease changes it, in the transaction that changes the rows.
"""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from django.db.models import F, Model

from bunkerflow.database import arrow, checksums
from landing.deals import models
from landing.models import LandedEvent, Landing

_MATCHED = models.Deal, models.Share, models.Placement, models.Break, models.StaleLane


def table(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def replace(model: type[Model], old_keys: set[str], new: pa.Table | None = None) -> None:
    """Deletes rows, and inserts others, whose first column is their key."""
    rows, change = model._default_manager, 0
    if old_keys:
        change -= checksums.of(old := rows.filter(pk__among=old_keys))
        old.delete()
    if new:
        arrow.insert(model, new)
        change += checksums.of(rows.filter(pk__among=set(new[0].to_pylist())))
    add(change)


def add(change: int) -> None:
    if change:
        models.Basis.objects.update(checksum=F("checksum") + change)


def of_filed() -> int:
    events = LandedEvent.objects.filter(landing__in=Landing.objects.exclude(matched_at=None))
    return checksums.of(events) + checksums.of(models.FiledDocument.objects.all())


def of_acts() -> int:
    return checksums.of(models.Decision.objects.all()) + checksums.of(models.CounterpartyAlias.objects.all())


def drift() -> tuple[int, int]:
    """Gives what the tables, and the operators' acts, are off by. Call it in a snapshot."""
    basis = models.Basis.objects.get()
    stored = of_filed() + sum(checksums.of(model.objects.all()) for model in _MATCHED)
    return stored - basis.checksum, 0 if models.Notice.objects.exists() else of_acts() - basis.acts_checksum


def accept(drift: tuple[int, int]) -> None:
    """Takes the tables as they are, once a fresh match has borne them out, as after a move to another database."""
    models.Basis.objects.update(checksum=F("checksum") + drift[0], acts_checksum=F("acts_checksum") + drift[1])
