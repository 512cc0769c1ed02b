"""Mends what a reconciliation found. It only ever copies what was accepted: nothing is normalized again."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from bunkerflow.contract.events import Event
from bunkerflow.messaging import outbox
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.orders import consistency
from landing import store
from landing.bus.reading import events_in
from landing.lake import layout, storage, writer
from landing.lake.folder import Folder
from landing.models import LandedEvent
from landing.reconcile.findings import Repairs
from landing.reconcile.stores import fingerprint_of
from landing.reconcile.worksheet import Accepted, Worksheet


def mend(sheet: Worksheet) -> Repairs:
    """Safe to interrupt and to run again. Hold `writer.UPKEEP`."""
    with writer.as_outage():
        set_aside = _set_aside(sheet)
        published = _publish_again(sheet)
        for name in set_aside:
            if not layout.date_of(name):
                storage.configured().delete(name)
    dates = sheet.wrong_dates()
    writer.rewrite(dates)
    writer.catch_up()
    store.recount()
    consistency.repair()
    return Repairs(published, dates, list(set_aside.values()))


def _set_aside(sheet: Worksheet) -> dict[str, str]:
    """After a database has been restored from a backup, such a file may be the only record of later trades."""
    folder = settings.BUNKERFLOW_HOME / "set-aside" / timezone.now().strftime("%Y%m%dT%H%M%SZ")
    files, kept = storage.configured(), {}
    for name in sheet.files_with_strangers():
        if (content := files.read(name)) is not None:
            Folder(folder).replace(name, content)
            kept[name] = str(folder / name)
    return kept


def _publish_again(sheet: Worksheet) -> int:
    published, originals = 0, _Originals(sheet)
    for batch_id, wanted in groupby(sheet.wanting_in_query_store(), attrgetter("batch_id")):
        if events := list(originals.of(batch_id, wanted)):
            # The lake may hold the only sound copy. It can lose it only once the outbox has one.
            with transaction.atomic():
                LandedEvent.objects.filter(event_id__among=[event.event_id for event in events]).delete()
                outbox.enqueue(EVENTS, [event.encode() for event in events], batch_id=batch_id, is_resend=True)
                writer.mark_for_rewrite({event.occurred_at_utc.date() for event in events})
            published += len(events)
    return published


class _Originals:
    """Finds events as they were accepted: in the outbox or, once that has been pruned, in the lake."""

    def __init__(self, sheet: Worksheet) -> None:
        self._sheet = sheet
        self._lake_file = lru_cache(maxsize=4)(_events_in)

    def of(self, batch_id: int, wanted: Iterator[Accepted]) -> Iterator[Event]:
        entries = OutboxEntry.objects.filter(destination=EVENTS, batch_id=batch_id)
        sent = {event.event_id: event for entry in entries for event in events_in(entry.bodies)}
        for revision in wanted:
            event = sent.get(revision.event_id)
            if event is None and (name := self._sheet.sound_lake_file(revision)):
                event = self._lake_file(name).get(revision.event_id)
            if event and fingerprint_of(event) == revision.fingerprint:
                yield event


def _events_in(name: str) -> dict[str, Event]:
    rows = layout.rows_of(layout.decode(storage.configured().read(name) or b""))
    return {event.event_id: event for event in map(layout.event_of, rows)}
