"""What goes into the pipeline, and what comes out."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
import pyarrow as pa

from bunkerflow.contract import tables
from bunkerflow.contract.fields import Payload
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.columns import Column
from ingestion.values.dialect import Dialect
from ingestion.values.versions import Version

MAX_RECORD_BYTES = 256 * 1024

TradeKey = tuple[str, str]
"""A source and a record id."""


class Offset(msgspec.Struct, frozen=True, gc=False):
    """A place that never holds another record: a row of a file with given bytes, or a Kafka offset."""

    stream: str
    position: int
    stamp: int = 0


class Replay(msgspec.Struct, frozen=True):
    """Marks a record as an operator's second try at a dead letter."""

    arrived_at: datetime
    patch: dict[str, Any] = {}
    overrules_conflict: bool = False
    objection: Problem | None = None
    """Why it must not change its trade. It may still turn out to be a duplicate, or stale."""


class Ruling(msgspec.Struct, frozen=True):
    """Marks a record as an operator's own revision of a trade, which is stored without being judged."""

    version: Version | None
    arrived_at: datetime | None = None


class RawRecord(msgspec.Struct, gc=False):
    """What a channel yields. `fields` holds parsed JSON, with numbers as `jsontext.Number`."""

    source: str
    fields: dict[str, Any] | None
    raw: bytes
    origin: str = ""
    record_id: str | None = None
    """None leaves the id to be taken from the fields, as the source is configured."""
    problems: Sequence[Problem] = ()
    """Why the channel could not read it. `fields` is then None."""
    offset: Offset | None = None
    dialect: Dialect | None = None
    """Replaces the source's own."""
    replay: Replay | None = None
    hold: str = ""
    """For a cancellation that is only inferred: why it waits for a person. It is news only to a live trade."""
    ruling: Ruling | None = None


class Places(msgspec.Struct):
    """Where some records of one stream came from."""

    stream: str
    positions: Sequence[int]
    stamps: Sequence[int]
    wording: tuple[str, str]
    """What stands before and after a position in a record's `origin`."""

    @classmethod
    def in_file(cls, stream: str, positions: Sequence[int], wording: tuple[str, str]) -> "Places":
        return cls(stream, positions, [0] * len(positions), wording)

    def part(self, rows: slice) -> "Places":
        return Places(self.stream, self.positions[rows], self.stamps[rows], self.wording)

    def offset(self, row: int) -> Offset:
        return Offset(self.stream, self.positions[row], self.stamps[row])

    def origin(self, row: int) -> str:
        return str(self.positions[row]).join(self.wording)

    def origins(self) -> pa.Array:
        before, after = self.wording
        return tables.join(before, pa.array(self.positions, tables.WHOLE_NUMBER).cast(tables.TEXT), after)


class Block(msgspec.Struct):
    """What a channel yields for many records at once, if they have the same names and nothing else of their own.

    No record is over the limit of size.
    """

    source: str
    columns: dict[str, Column]
    raws: pa.BinaryArray
    places: Places
    dialect: Dialect | None = None

    def record(self, row: int) -> RawRecord:
        return self._record(row, [column.cells[row] for column in self.columns.values()])

    def records(self, rows: Sequence[int]) -> Iterator[RawRecord]:
        """Gives the same for many rows, without making Python's values of the others."""
        return map(
            self._record, rows, zip(*(column.picked(rows).cells for column in self.columns.values()), strict=True)
        )

    def _record(self, row: int, cells: Sequence[Any]) -> RawRecord:
        fields, places = dict(zip(self.columns, cells, strict=True)), self.places
        raw = self.raws[row].as_py()
        return RawRecord(self.source, fields, raw, places.origin(row), offset=places.offset(row), dialect=self.dialect)


def size_problem(raw: bytes) -> Problem | None:
    if len(raw) <= MAX_RECORD_BYTES:
        return None
    return Problem("", "record_too_large", f"The record has {len(raw):,} bytes; the limit is 256 KiB.")


class Payloads:
    """The payloads of one batch's records. A column becomes Python values only if one of them is asked for."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self._columns: dict[str, list[Any]] = {}

    def value(self, row: int, column: str) -> Any:
        if column not in self._columns:
            self._columns[column] = self.table[column].to_pylist()
        return self._columns[column][row]


class Candidate(msgspec.Struct, gc=False):
    """A record after normalizing. One that has no problems, and is not live, is a cancellation."""

    record: RawRecord
    record_id: str
    problems: Sequence[Problem]
    is_live: bool
    digest: bytes
    version: Version | None
    payloads: Payloads
    row: int
    """Its place in `payloads`, where it has null throughout unless it is live."""
    repeats_id: bool = False
    """An earlier record of the same file or pull run had this id, with other content."""
    own_id: str = ""
    """The id that it gives itself, if it has just been found to be a trade that is stored under another."""

    @property
    def key(self) -> TradeKey:
        return self.record.source, self.record_id

    @property
    def payload(self) -> Payload | None:
        return Payload(*map(self.value, Payload.__struct_fields__)) if self.is_live else None

    def value(self, column: str) -> Any:
        return self.payloads.value(self.row, column)


class Outcome(StrEnum):
    ACCEPTED = "Accepted"
    AMENDED = "Amended"
    CANCELLED = "Cancelled"
    DUPLICATE = "Duplicate"
    STALE = "Stale"
    REJECTED = "Rejected"


COUNTED_AS = {
    Outcome.ACCEPTED: "accepted",
    Outcome.AMENDED: "accepted",
    Outcome.CANCELLED: "accepted",
    Outcome.DUPLICATE: "duplicate",
    Outcome.STALE: "duplicate",
    Outcome.REJECTED: "rejected",
}


class Result(msgspec.Struct, gc=False):
    candidate: Candidate
    outcome: Outcome
    revision: int = 0
    """The trade's current revision once this record was judged, or 0 if there is no such trade."""
    code: str = ""
    problems: Sequence[Problem] = ()
    is_discarded: bool = False
    """Rejected only because an operator has discarded this very record."""
    difference: Problem | None = None
    """Why a record that counts as a duplicate does not say what its trade now says."""
