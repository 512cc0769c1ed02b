"""Remembers which rows of a file, and which Kafka messages, have been dealt with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress
from operator import or_
from typing import NamedTuple

from django.db.models import Q

from bunkerflow.database import blobs, sql
from ingestion.models import Receipt
from ingestion.pipeline.batches import Records
from ingestion.pipeline.records import Block


def rows_with_one(records: Records) -> set[int]:
    streams = _by_stream(records)
    stretches = [
        Q(stream=name, last__gte=min(each.positions), first__lte=max(each.positions)) for name, each in streams.items()
    ]
    if not stretches:
        return set()
    known: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for stream, packed in Receipt.objects.filter(reduce(or_, stretches)).values_list("stream", "marks"):
        known[stream].update(map(tuple, blobs.unpack(packed)))
    return {
        row
        for name, marks in known.items()
        for row in compress(streams[name].rows, map(marks.__contains__, streams[name].marks()))
    }


def store(records: Records, are_chosen: Sequence[bool], import_id: int | None) -> None:
    rows = []
    for name, stream in _by_stream(records).items():
        wanted = list(map(are_chosen.__getitem__, stream.rows))
        if positions := list(compress(stream.positions, wanted)):
            marks = blobs.pack(list(compress(stream.marks(), wanted)))
            rows.append((name, min(positions), max(positions), marks, import_id))
    sql.insert(Receipt, ["stream", "first", "last", "marks", "import_id"], rows)


class _Stream(NamedTuple):
    """A batch's records from one stream."""

    rows: list[int]
    positions: list[int]
    stamps: list[int]

    def marks(self) -> Iterator[tuple[int, int]]:
        return zip(self.positions, self.stamps, strict=True)


def _by_stream(records: Records) -> dict[str, _Stream]:
    streams: dict[str, _Stream] = defaultdict(lambda: _Stream([], [], []))
    for start, piece in records.pieces.items():
        if isinstance(piece, Block):
            name, positions, stamps = piece.places.stream, piece.places.positions, piece.places.stamps
        elif piece.offset:
            name, positions, stamps = piece.offset.stream, [piece.offset.position], [piece.offset.stamp]
        else:
            continue
        streams[name].rows.extend(range(start, start + len(positions)))
        streams[name].positions.extend(positions)
        streams[name].stamps.extend(stamps)
    return streams
