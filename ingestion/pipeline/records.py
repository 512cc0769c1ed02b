"""What goes into the pipeline, and what comes out."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec

from bunkerflow.contract.events import Payload
from bunkerflow.contract.problems import Problem

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
Version = int | datetime
TradeKey = tuple[str, str]
"""A source and a record id."""


class Dialect(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a source spells numbers and times. What is declared is binding."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    timezone: str = "UTC"
    settled: dict[str, str] = {}
    """By contract field, the mark or order that a table's column shows. It decides ambiguous cells only."""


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
    mark: Offset | None = None
    dialect: Dialect | None = None
    """Replaces the source's own."""
    replay: Replay | None = None
    hold: str = ""
    """For a cancellation that is only inferred: why it waits for a person. It is news only to a live trade."""


class Candidate(msgspec.Struct, gc=False):
    """A record after normalizing and validating. With no problems and no payload, it is a cancellation."""

    record: RawRecord
    record_id: str
    problems: Sequence[Problem] = ()
    payload: Payload | None = None
    digest: bytes = b""
    version: Version | None = None
    repeats_id: bool = False
    """An earlier record of the same file or pull run had this id, with other content."""

    @property
    def key(self) -> TradeKey:
        return self.record.source, self.record_id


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


class Counts(msgspec.Struct):
    accepted: int = 0
    duplicate: int = 0
    rejected: int = 0
    failed: int = 0

    def add(self, results: Iterable[Result]) -> "Counts":
        kinds = [COUNTED_AS[result.outcome] for result in results]
        self.accepted += kinds.count("accepted")
        self.duplicate += kinds.count("duplicate")
        self.rejected += kinds.count("rejected")
        return self

    def to_json(self) -> dict[str, int]:
        return msgspec.structs.asdict(self)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in self.to_json().items())
