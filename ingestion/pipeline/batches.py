"""Records and candidates by the batch. They are kept as columns, and one is made only when it is asked for."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import pyarrow as pa

from bunkerflow.contract import tables
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.records import Block, Candidate, Payloads, RawRecord
from ingestion.values.versions import Version


class Records:
    """A batch of raw records, in their order, made of single ones and blocks."""

    def __init__(self, pieces: Iterable[RawRecord | Block]) -> None:
        self.pieces: dict[int, RawRecord | Block] = {}
        """Each by its first row."""
        self.sources: list[str] = []
        self.raws: list[bytes] = []
        self.origins: list[str] = []
        self.streams: list[str] = []
        """Each record's `Offset.stream`, or blank."""
        self.places: list[tuple[int, int]] = []
        """Its `Offset.position` and `Offset.stamp`."""
        for piece in pieces:
            self.pieces[len(self.raws)] = piece
            if isinstance(piece, Block):
                self.sources += repeat(piece.source, len(piece.raws))
                self.raws += piece.raws
                self.origins += piece.origins
                self.streams += piece.streams
                self.places += piece.places
            else:
                self.sources.append(piece.source)
                self.raws.append(piece.raw)
                self.origins.append(piece.origin)
                self.streams.append(piece.offset.stream if piece.offset else "")
                self.places.append((piece.offset.position, piece.offset.stamp) if piece.offset else (0, 0))
        self.singles = {row: piece for row, piece in self.pieces.items() if isinstance(piece, RawRecord)}
        self._starts = list(self.pieces)

    def __len__(self) -> int:
        return len(self.raws)

    def __getitem__(self, row: int) -> RawRecord:
        piece = self.pieces[start := self._starts[bisect_right(self._starts, row) - 1]]
        return piece.record(row - start) if isinstance(piece, Block) else piece

    def __iter__(self) -> Iterator[RawRecord]:
        return map(self.__getitem__, range(len(self)))


@dataclass
class Candidates:
    """A batch of records after normalizing. Each list has a value for every row."""

    records: Records
    record_ids: list[str]
    digests: list[bytes]
    versions: list[Version | None]
    payloads: Payloads
    problems: dict[int, Sequence[Problem]]
    """By row, of the rejected ones."""
    cancellations: Collection[int]
    repeats: Collection[int] = ()
    """The rows that are `Candidate.repeats_id`."""
    unnamed: Collection[int] = ()
    """The documents that have only their reference for an id."""
    own_ids: dict[int, str] = field(default_factory=dict)
    """By row, each `Candidate.own_id` that there is."""

    @classmethod
    def of(cls, chosen: "Candidates | Sequence[Candidate]") -> "Candidates":
        """Makes a batch of some candidates of one other, with whatever has been changed in them."""
        if isinstance(chosen, Candidates):
            return chosen
        table = chosen[0].payloads.table if chosen else tables.PAYLOADS.empty_table()
        return cls(
            Records(each.record for each in chosen),
            [each.record_id for each in chosen],
            [each.digest for each in chosen],
            [each.version for each in chosen],
            Payloads(table.take(pa.array([each.row for each in chosen], pa.int32()))),
            {row: each.problems for row, each in enumerate(chosen) if each.problems},
            {row for row, each in enumerate(chosen) if not (each.is_live or each.problems)},
            {row for row, each in enumerate(chosen) if each.repeats_id},
            own_ids={row: each.own_id for row, each in enumerate(chosen) if each.own_id},
        )

    def __len__(self) -> int:
        return len(self.record_ids)

    def __getitem__(self, row: int) -> Candidate:
        problems = self.problems.get(row, ())
        is_live = not problems and row not in self.cancellations
        said = self.record_ids[row], problems, is_live, self.digests[row], self.versions[row]
        return Candidate(self.records[row], *said, self.payloads, row, row in self.repeats, self.own_ids.get(row, ""))

    def __iter__(self) -> Iterator[Candidate]:
        return map(self.__getitem__, range(len(self)))
