"""Finds an event as it was accepted, wherever a copy is left. Only its revision's digest says that it is one."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any, get_args

import msgspec

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel, Event, content_digest
from bunkerflow.contract.fields import Payload
from bunkerflow.database import blobs, damage
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import OutboxEntry
from ingestion import config
from ingestion.models import Batch, Revision
from ingestion.pipeline import declared
from ingestion.pipeline.accept import candidates, rulebook
from ingestion.pipeline.mappings import Mappings
from ingestion.pipeline.records import RawRecord
from ingestion.values.dialect import DateOrder, DecimalMark
from landing.bus import reading
from landing.lake import documents, layout, storage
from landing.models import LandedEvent

_ENVELOPES = ("fields", "payload")  # of a push, and of an event that was taken back from the lake


class Originals:
    """Ask batch by batch: it remembers only the last few."""

    def __init__(self) -> None:
        self._batch = lru_cache(maxsize=4)(Batch.objects.only("channel", "received_at").get)
        self._sent = lru_cache(maxsize=4)(_sent)
        self._raw_records = lru_cache(maxsize=4)(_raw_records)
        self._lake_file = lru_cache(maxsize=4)(_events_in)

    def of(self, revision: Revision, lake_file: str | None = None) -> Event | None:
        batch = self._batch(pk=revision.batch_id)
        for payload in self._contents(revision, lake_file):
            with suppress(*damage.SYMPTOMS):
                if content_digest(payload) == bytes(revision.digest):
                    identity = revision.source, revision.record_id, revision.number
                    return Event.of(*identity, payload, Channel(batch.channel), batch.received_at)
        return None

    def _contents(self, revision: Revision, lake_file: str | None) -> Iterator[Payload | None]:
        yield None  # a cancellation
        if sent := self._sent(revision.batch_id).get(revision.event_id):
            yield sent.payload
        if lake_file and (written := self._lake_file(lake_file).get(revision.event_id)):
            yield written.payload
        with suppress(*damage.SYMPTOMS):
            yield from (row.to_event().payload for row in LandedEvent.objects.filter(pk=revision.event_id))
        with suppress(*damage.SYMPTOMS, jsontext.JsonError):
            yield from _readings(revision, self._raw_records(revision.batch_id)[revision.position][1])


def _readings(revision: Revision, raw: bytes) -> Iterator[Payload | None]:
    """The source's own ways first, by any mapping that it has had.

    An import's options were not kept, so each way of writing is tried after them.
    """
    document: Any = jsontext.parse(raw).value
    settings = config.current()
    mapped = Mappings(with_retired=True).fitting(revision.source, document)
    dialects = [each.dialect for each in (*mapped, settings.source(revision.source))]
    for own in dialects.copy():
        others = product(get_args(DecimalMark), get_args(DateOrder), dict.fromkeys([own.timezone, "UTC"]))
        dialects += [msgspec.structs.replace(own, decimal=a, date_order=b, timezone=c) for a, b, c in others]
    for dialect, fields in product(dialects, [*map(document.get, _ENVELOPES), document]):
        if isinstance(fields, dict):
            record = RawRecord(revision.source, fields, raw, record_id=revision.record_id, dialect=dialect)
            yield candidates([record])[0].payload
            if settings.source(revision.source).document:  # it may be from before that was declared
                yield declared.read_as_plain([record], settings, rulebook())[0].payload


def _sent(batch_id: int) -> dict[str, Event]:
    events: dict[str, Event] = {}
    entries = OutboxEntry.objects.filter(destination=EVENTS, batch_id=batch_id).order_by("id")
    with suppress(*damage.SYMPTOMS):
        for entry in entries.only("messages"):
            events |= {event.event_id: event for event in reading.events_in(entry.bodies)}
    return events


def _raw_records(batch_id: int) -> list[Any]:
    return blobs.unpack(Batch.objects.values_list("raw_records", flat=True).get(pk=batch_id))


def _events_in(name: str) -> dict[str, Event]:
    table = layout.decode(storage.configured().read(name) or b"")
    return {event.event_id: event for event in documents.Dataset().events(name, table)}
