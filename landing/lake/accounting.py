"""Which rows of the lake the database accounts for. Only those may be overwritten."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract.events import Event, content_digest, event_id
from bunkerflow.runtime.loop import Outage
from ingestion.models import Revision
from landing.lake import documents, layout
from landing.models import LandedEvent

_ID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


class Unaccounted(Outage):
    """The lake holds what may be the only copy of an event. Nothing is written until a person has settled it."""

    def __init__(self, file: str, fault: str) -> None:
        super().__init__(
            f"Writing to the lake has stopped, and nothing was overwritten: {file} {fault}. "
            "If this is the wrong database or lake, correct DATABASE_URL or BUNKERFLOW_LAKE; "
            "to go from SQLite to PostgreSQL, use `bunkerflow move_database`. "
            "If the database was restored, lost or damaged, `bunkerflow reconcile --repair` takes the events back "
            "from the lake. What this database has accepted meanwhile is kept in it."
        )
        self.file = file


class Entry(NamedTuple):
    """What the ledger of revisions says of one event."""

    digest: bytes
    channel: str
    ingested_at: datetime

    @classmethod
    def of(cls, event: Event) -> "Entry":
        return cls(content_digest(event.payload), event.channel, event.ingested_at_utc)


def is_copy(file: str, table: pa.Table | None) -> bool:
    """Whether the query store has every row exactly. False if the file is merely damaged.

    Raises `Unaccounted` if it shows an event of which the query store has no sound copy.
    """
    readable = layout.readable_rows(table)
    is_whole = table is not None and table.schema.equals(layout.SCHEMA) and len(readable) == len(table)
    landed = layout.table_of(LandedEvent.objects.filter(pk__among=layout.uuids(readable["EventId"].to_pylist())))
    if landed.take(pc.index_in(readable["EventId"], landed["EventId"])).equals(readable):
        return is_whole
    rows, stored = layout.rows_of(readable), {row[0]: row for row in layout.rows_of(landed)}
    differing = [layout.event_of(row) for row in rows if stored.get(row[0]) != row]
    in_doubt = {event.event_id for event in differing}
    originals = [event for event in documents.stored_events(landed) if event.event_id in in_doubt]
    ledger = entries(originals)
    # Two databases may give one id to different events, but not in the same microsecond.
    arrivals = {
        event.event_id: event.ingested_at_utc
        for event in originals
        if layout.is_coherent(event) and ledger.get(event.event_id) == Entry.of(event)
    }
    if strangers := [event for event in differing if arrivals.get(event.event_id, ...) != event.ingested_at_utc]:
        fault = f"holds events that this database does not account for ({len(strangers):,}, such as"
        raise Unaccounted(file, f"{fault} {strangers[0].event_id!r})")
    return is_whole and not differing


def entries(events: Collection[Event]) -> dict[str, Entry]:
    """By event id, every revision of these events' trades."""
    named = [event for event in events if "\0" not in f"{event.source_system}{event.source_record_id}"]
    revisions = Revision.objects.filter(
        source__among={event.source_system for event in named},
        record_id__among={event.source_record_id for event in named},
    ).values_list("source", "record_id", "number", "digest", "batch__channel", "batch__received_at")
    return {
        event_id(source, record_id, number): Entry(bytes(digest), channel, received_at)
        for source, record_id, number, digest, channel, received_at in revisions
    }
