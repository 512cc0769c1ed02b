"""What a reconciliation reports."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

import msgspec

MISSING = "missing"
DOUBLED = "doubled"
DIFFERENT = "different"
NEVER_ACCEPTED = "never_accepted"
FOREIGN_FILE = "foreign_file"
MISCOUNTED = "miscounted"
UNREADABLE = "unreadable"
UNACCOUNTED = "unaccounted"
KAFKA_GAP = "kafka_gap"

QUERY_STORE = "queryStore"
LAKE = "lake"
BATCHES = "batches"
ORDERS = "orders"
DATABASE = "database"
DEAD_LETTERS = "deadLetters"
KAFKA = "kafka"
DEALS = "deals"
DEALS_DATASET = "dealsDataset"


class Dates(NamedTuple):
    """Those from `first` to `last`, both included, and `also` these."""

    first: date = date.min
    last: date = date.max
    also: frozenset[date] = frozenset()
    is_slice: bool = False
    """Whether the schedule chose them, as one turn of a round of every date."""

    @property
    def stand_for_all(self) -> bool:
        """Whether what has no date is checked too, and the verdict recorded."""
        return self.is_slice or self == EVERY_DATE

    def cover(self, day: date) -> bool:
        return self.first <= day <= self.last or day in self.also

    def stretches(self) -> Iterator[tuple[date, date]]:
        """The first and last date of each. No two overlap."""
        yield self.first, self.last
        yield from ((day, day) for day in sorted(self.also) if not self.first <= day <= self.last)


EVERY_DATE = Dates()


class Finding(msgspec.Struct, frozen=True, rename="camel"):
    code: str
    store: str
    message: str
    event_id: str | None = None
    day: str | None = msgspec.field(default=None, name="date")
    file: str | None = None

    def __str__(self) -> str:
        """One line, whatever a damaged file holds."""
        text = f"{self.event_id}: {self.message}" if self.event_id else self.message
        return text if text.isprintable() else repr(text)


class Totals(msgspec.Struct, frozen=True, rename="camel"):
    """One store's rows, and the sums over those that are current trades."""

    events: int
    trades: int
    total_mt: Decimal
    total_usd: Decimal


class Repairs(msgspec.Struct, frozen=True, rename="camel"):
    published: int
    dates: list[date]
    set_aside: list[str]
    taken_back: int
    renumbered: int
    not_taken_back: list[str]
    """The lake's files that held rows which could not be taken back."""


class Summary(msgspec.Struct, frozen=True, rename="camel"):
    ok: bool
    discrepancies: int
    accepted: int
    on_their_way: int
    dead_lettered: int
    query_store: Totals
    lake: Totals
