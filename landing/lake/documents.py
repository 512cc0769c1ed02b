"""The fields of documents, in a dataset beside the lake, whose own columns are frozen.

Each file has the name of a part of the lake, and one row for each of that part's events of schema version 2. It is
written before the part, so that whoever reads the part first finds them all.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract import tables
from bunkerflow.contract.events import DOCUMENT_SCHEMA_VERSION, Event
from bunkerflow.contract.fields import OPTIONAL
from bunkerflow.database import arrow
from landing.lake import aside, layout, storage
from landing.models import LandedEvent

NAME = "documents"
_COLUMNS = ["event_id", *(field.column for field in OPTIONAL)]
SCHEMA = pa.schema((name.title().replace("_", ""), tables.EVENTS.field(name).type) for name in _COLUMNS)
_NONE = SCHEMA.empty_table()


class Dataset:
    """Its methods that write return where they have set aside what the query store has no copy of."""

    def __init__(self) -> None:
        self._files = storage.beside(NAME)

    def write(self, name: str, part: pa.Table) -> list[str]:
        """Makes the file that goes with these rows of the lake. A part without documents has none."""
        if not len(ids := _ids_in(part)):
            return []
        content = self._files.read(name)
        held = _readable(content)
        kept = held.take(pc.index_in(ids, held["EventId"]).drop_null())
        set_aside = [] if content is None or (len(kept) == len(held) > 0) else self._release(name, content)
        new = _stored(ids.filter(pc.invert(pc.is_in(ids, kept["EventId"]))).to_pylist())
        self._files.replace(name, layout.encode(pa.concat_tables([kept, new]), ["Document", "Side"]))
        return set_aside

    def clear(self, day: date) -> list[str]:
        set_aside = []
        for name in self._files.files(layout.folder(day)):
            set_aside += self._release(name, self._files.read(name) or b"")
            self._files.delete(name)
        return set_aside

    def fields_of(self, name: str, part: pa.Table) -> pa.Table:
        """Gives a row for each of the part's, which is null where it has no document or the file has lost it."""
        return _aligned(_readable(self._files.read(name)) if len(_ids_in(part)) else _NONE, part)

    def events(self, name: str, table: pa.Table | None) -> list[Event]:
        """Gives the events of a file of the lake, sound or not."""
        part = layout.readable_rows(table)
        return _events(part, self.fields_of(name, part))

    def faults(self, lake: storage.Storage, day: date) -> Iterator[tuple[str, str]]:
        """Yields each file that holds more than the lake's documents, with its fault. A writer may be at work."""
        for name in self._files.files(layout.folder(day)):
            if (content := self._files.read(name)) is None:
                continue
            table = layout.decode(content)
            if table is None or not table.schema.equals(SCHEMA) or len(_readable(content)) < len(table):
                yield name, "does not have the dataset's columns and types"
                continue
            ids = table["EventId"].to_pylist()
            due = LandedEvent.objects.filter(~LandedEvent.is_written()).filter(pk__among=layout.uuids(ids))
            strays = set(ids) - set(map(str, due.values_list("pk", flat=True)))  # asked before the part is read
            strays -= set(_ids_in(layout.readable_rows(layout.decode(lake.read(name) or b""))).to_pylist())
            if strays or len(set(ids)) < len(ids):
                yield name, "has rows twice, or for events that are not in the lake's file of that name"

    def dates(self) -> list[date]:
        return list(filter(None, layout.folders(self._files).values()))

    def _release(self, name: str, content: bytes) -> list[str]:
        held = _readable(content)
        if len(held) and _aligned(_stored(held["EventId"].to_pylist()), held).equals(held):
            return []
        return [aside.keep(f"{NAME}/{name}", content)]


def stored_events(part: pa.Table) -> list[Event]:
    """Gives the events of rows that were read from the query store."""
    return _events(part, _aligned(_stored(_ids_in(part).to_pylist()), part))


def _events(part: pa.Table, fields: pa.Table) -> list[Event]:
    optional = zip(*(column.to_pylist() for column in fields.columns[1:]), strict=True)
    return list(map(layout.event_of, layout.rows_of(part), optional))


def _ids_in(part: pa.Table) -> pa.ChunkedArray:
    return part["EventId"].filter(pc.equal(part["SchemaVersion"], DOCUMENT_SCHEMA_VERSION))


def _aligned(rows: pa.Table, part: pa.Table) -> pa.Table:
    if not len(rows):
        return pa.table([pa.nulls(len(part), kind) for kind in SCHEMA.types], SCHEMA)
    return rows.take(pc.index_in(part["EventId"], rows["EventId"]))


def _stored(event_ids: list[str]) -> pa.Table:
    ids = layout.uuids(event_ids)
    return arrow.table(LandedEvent.objects.filter(pk__among=ids).values_list(*_COLUMNS), SCHEMA) if ids else _NONE


def _readable(content: bytes | None) -> pa.Table:
    """Has no rows if any value is unreadable. A file from before a field was added has null for that."""
    if (table := layout.decode(content) if content else None) and "EventId" in table.schema.names:
        with suppress(pa.ArrowException, KeyError, ValueError, OverflowError):
            held = [table[each.name] if each.name in table.schema.names else pa.nulls(len(table)) for each in SCHEMA]
            rows = pa.table(held, SCHEMA.names).cast(SCHEMA)
            rows.validate(full=True)
            pc.min_max(rows["DeliveryDate"]).as_py()  # which raises for a day outside the calendar
            return rows
    return _NONE
