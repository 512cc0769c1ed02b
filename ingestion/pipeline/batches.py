"""Records and candidates by the batch. They are kept as columns, and one is made only when it is asked for."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, repeat
from typing import Any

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
        for piece in pieces:
            self.pieces[len(self.sources)] = piece
            self.sources += repeat(piece.source, len(piece.raws) if isinstance(piece, Block) else 1)
        self.singles = {row: piece for row, piece in self.pieces.items() if isinstance(piece, RawRecord)}
        self._starts = list(self.pieces)

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, row: int) -> RawRecord:
        piece = self.pieces[start := self._start_of(row)]
        return piece.record(row - start) if isinstance(piece, Block) else piece

    def __iter__(self) -> Iterator[RawRecord]:
        return self.picked(range(len(self)))

    def picked(self, rows: Iterable[int]) -> Iterator[RawRecord]:
        """Yields the records at these rows, which should be in order."""
        for start, own in groupby(rows, self._start_of):
            piece = self.pieces[start]
            yield from piece.records([row - start for row in own]) if isinstance(piece, Block) else [piece]

    def raw_input(self) -> pa.Table:
        """Gives each record's origin and bytes."""
        origins, raws = [], []
        for is_block, run in groupby(self.pieces.values(), lambda piece: isinstance(piece, Block)):
            pieces: list[Any] = list(run)
            if is_block:
                origins += [each.places.origins() for each in pieces]
                raws += [each.raws for each in pieces]
            else:
                origins.append(pa.array([each.origin for each in pieces], tables.TEXT))
                raws.append(pa.array([each.raw for each in pieces], pa.binary()))
        return pa.table([pa.concat_arrays(origins), pa.concat_arrays(raws)], ["origin", "raw"])

    def raw(self, row: int) -> bytes:
        piece = self.pieces[start := self._start_of(row)]
        raw: bytes = piece.raws[row - start].as_py() if isinstance(piece, Block) else piece.raw
        return raw

    def _start_of(self, row: int) -> int:
        return self._starts[bisect_right(self._starts, row) - 1]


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
        return self._candidate(row, self.records[row])

    def __iter__(self) -> Iterator[Candidate]:
        return self.picked(range(len(self)))

    def picked(self, rows: Sequence[int]) -> Iterator[Candidate]:
        """Yields the candidates at these rows, which should be in order."""
        return map(self._candidate, rows, self.records.picked(rows))

    def _candidate(self, row: int, record: RawRecord) -> Candidate:
        problems = self.problems.get(row, ())
        is_live = not problems and row not in self.cancellations
        said = self.record_ids[row], problems, is_live, self.digests[row], self.versions[row]
        return Candidate(record, *said, self.payloads, row, row in self.repeats, self.own_ids.get(row, ""))
