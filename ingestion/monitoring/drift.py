"""Notices, once, that a source has started or stopped sending a field."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any

import msgspec
import structlog
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from bunkerflow.contract.events import Channel
from bunkerflow.contract.problems import quote
from bunkerflow.database import prepared, sql
from ingestion import config
from ingestion.models import Drift, KnownFields
from ingestion.monitoring.field_names import FieldNames, Stretch
from ingestion.values.text import MAX_LENGTH

log = structlog.get_logger(__name__)

_MOST_NAMES_IN_A_RECORD = 500


Sample = tuple[Mapping[str, Any], Sequence[str]]
"""A record's fields, and the ids of the records in a row that have those names."""


def observe(records: Mapping[str, Sequence[Sample]], channel: Channel, origin: str) -> None:
    """Takes in a batch's records by source, in its transaction.

    It takes one query while the names stay the same, and five at most.
    """
    if not records:
        return
    before = dict(_states([channel.value], records))
    after, changes = {}, {}
    for source, samples in sorted(records.items()):
        names = msgspec.json.decode(before.get(source, "{}"), type=FieldNames)
        changes[source] = names.observe(_stretches(source, samples))
        after[source] = msgspec.json.encode(names, order="sorted").decode()

    new = [KnownFields(source=name, channel=channel.value, state=after[name]) for name in after if name not in before]
    KnownFields.objects.bulk_create(new, ignore_conflicts=True)
    if changed := [source for source in before if after[source] != before[source]]:
        # Of two batches at once, one updates a source and the other moves on: the next batch will see the same.
        locked = KnownFields.objects.filter(channel=channel.value, source__among=changed).select_for_update(
            skip_locked=True
        )
        mine = [source for source, state in locked.values_list("source", "state") if state == before[source]]
        sql.update(KnownFields, ["state"], ["source", "channel"], [(after[name], name, channel.value) for name in mine])
        drifts = Drift.objects.bulk_create(
            Drift(source=source, channel=channel.value, field=field, change=change, origin=origin)
            for source in mine
            for change, fields in zip(Drift.Change, changes[source], strict=True)
            for field in sorted(fields)
        )
        transaction.on_commit(partial(_log, drifts))


@prepared.Query
def _states(channels: Collection[str], sources: Collection[str]) -> QuerySet[Any, Any]:
    return KnownFields.objects.filter(channel__among=channels, source__among=sources).values_list("source", "state")


def unacknowledged() -> QuerySet[Drift]:
    return Drift.objects.filter(acknowledged_at=None)


def acknowledge(drifts: QuerySet[Drift]) -> int:
    """Marks changes as seen by a person. Returns how many were not so marked before."""
    return drifts.filter(acknowledged_at=None).update(acknowledged_at=timezone.now())


def _stretches(source: str, samples: Sequence[Sample]) -> Iterator[Stretch]:
    is_nested = config.current().source(source).field_map.paths
    names_of: Callable[[Mapping[str, Any]], tuple[str, ...]] = (
        (lambda each: tuple(_nested_names(each))) if is_nested else tuple
    )
    for names, alike in groupby(samples, lambda sample: names_of(sample[0])):
        if len(names) <= _MOST_NAMES_IN_A_RECORD:
            storable = {name if name.isprintable() and len(name) <= MAX_LENGTH else quote(name) for name in names}
            yield storable, list(chain.from_iterable(ids for _, ids in alike))


def _nested_names(fields: Mapping[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name[:MAX_LENGTH]}.{inner}" for inner in _nested_names(value))


def _log(drifts: Sequence[Drift]) -> None:
    for drift in drifts:
        log.warning("source_drift", source=drift.source, field=drift.field, change=str(drift.change))
