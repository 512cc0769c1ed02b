"""One pass over one file: what every format's reader is given, and what it may say back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from ingestion.config.source import Source
from ingestion.models import Mapping
from ingestion.pipeline.batches import Records
from ingestion.pipeline.records import Block, RawRecord
from ingestion.values.dialect import Dialect

MAX_UNPACKED_BYTES = 1024**3
_MOST_PLACES = 20
_PORTION_SIZE = 256 * 1024

Item = TypeVar("Item")
Columns = dict[str, list[str]]
"""By the name under which a source can select it, each column's first values that are not blank."""


class FileRefused(Exception):
    """The file cannot be read as it is. Nothing of it has been stored."""

    def __init__(self, code: str, message: str, details: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.details = details

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.details)


class NoTrades(FileRefused):
    """The file has no table of trades, and no line that could be a trade. Beside other files it may be left out."""


@dataclass
class Skipped:
    """The rows that were passed over because they cannot be trades, by reason."""

    counts: dict[str, int] = field(default_factory=dict)
    places: dict[str, list[str]] = field(default_factory=dict)

    def add(self, reason: str, place: str) -> None:
        self.counts[reason] = self.counts.get(reason, 0) + 1
        if self.counts[reason] <= _MOST_PLACES:
            self.places.setdefault(reason, []).append(place)

    def to_json(self) -> list[dict[str, Any]]:
        return [{"reason": reason, "count": count, "at": self.places[reason]} for reason, count in self.counts.items()]


class StatedTotal(msgspec.Struct, frozen=True):
    """A sheet's own total for a column, beside the sum of the rows that it covers."""

    at: str
    column: str
    stated: Decimal
    summed: Decimal
    agrees: bool
    unread: int
    """The column's cells that hold no number."""

    def __str__(self) -> str:
        said = f"The total in {self.at} is {self.stated:,f} for {quote(self.column)}"
        if self.agrees:
            return f"{said}, and the rows agree."
        unread = f" Cells that hold no number: {self.unread:,}." if self.unread else ""
        return (
            f"{said}, but the rows add up to {self.summed:,f}.{unread} Rows may be missing, or the total out of date."
        )


@dataclass
class Reading:
    """A reader raises `FileRefused` before it returns, or not at all. It then yields records in the file's order."""

    source_name: str
    source: Source
    file_name: str
    stream: str
    """Names these bytes as read for this source, for the rows' receipts."""
    dialect: Dialect
    skipped: Skipped = field(default_factory=Skipped)
    notes: list[str] = field(default_factory=list)
    """What was inferred or left out, for a person to check."""
    totals: list[StatedTotal] = field(default_factory=list)
    mapping: Mapping | None = None
    """The saved one, if that is what `source` is completed by."""
    tables: list[Callable[[], Columns]] = field(default_factory=list)
    """Each gives the columns of a table that was met, also of one for which the file was refused."""
    left_out: list[Callable[[], Columns]] = field(default_factory=list)
    """The same for what came nearest to a table, where there was none."""
    expected_records: int | None = None
    may_be_unfinished: bool = False
    """Whether the file's sender may only have paused, as in a watched folder."""

    @property
    def warnings(self) -> list[str]:
        """Where the file disagrees with itself."""
        return list(map(str, islice((total for total in self.totals if not total.agrees), _MOST_PLACES)))

    def own_dialect(self, settled: dict[str, str]) -> Dialect | None:
        """None if it is just the source's, so that a dead letter follows later changes to the configuration."""
        dialect = replace(self.dialect, settled=settled)
        return None if dialect == self.source.dialect and not dialect.mapping else dialect

    def origin(self, place: str) -> str:
        return f"{place} of {self.file_name}"

    def place(self, origin: str) -> str:
        return origin.removesuffix(f" of {self.file_name}")


def with_remarks(record: RawRecord, remarks: dict[str, Any]) -> RawRecord:
    """The record with what its file says of it, in its fields and in its raw input."""
    if record.fields is None or not remarks:
        return record
    return replace(record, fields=record.fields | remarks, raw=jsontext.dumps(record.fields | remarks))


def portions(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Gathers as many items as are worth one block, and few enough that long ones do not fill the memory."""
    portion, size = [], 0
    for item in items:
        portion.append(item)
        if (size := size + size_of(item)) >= _PORTION_SIZE:
            yield portion
            portion, size = [], 0
    if portion:
        yield portion


def batches(pieces: Iterable[RawRecord | Block], most_records: int, most_bytes: int) -> Iterator[Records]:
    """Ends a batch with the piece that takes it to either limit."""
    batch: list[RawRecord | Block] = []
    records = size = 0
    for piece in pieces:
        batch.append(piece)
        records += len(piece.raws) if isinstance(piece, Block) else 1
        size += piece.raws.nbytes if isinstance(piece, Block) else len(piece.raw)
        if records >= most_records or size >= most_bytes:
            yield Records(batch)
            batch, records, size = [], 0, 0
    if batch:
        yield Records(batch)
