"""Remembers which rows of a file, and which Kafka messages, have been dealt with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress
from operator import itemgetter, or_

from django.db.models import Q

from bunkerflow.database import blobs, sql
from ingestion.models import Receipt
from ingestion.pipeline.batches import Records
from ingestion.pipeline.parsing import runs


def rows_with_one(records: Records) -> set[int]:
    stretches = [
        Q(stream=stream, last__gte=first, first__lte=last)
        for stream, first, last, _ in _by_stream(records, [True] * len(records))
    ]
    if not stretches:
        return set()
    stored = Receipt.objects.filter(reduce(or_, stretches)).values_list("stream", "marks")
    known = {(stream, tuple(place)) for stream, packed in stored for place in blobs.unpack(packed)}
    offsets = zip(records.streams, records.places, strict=True) if known else ()
    return {row for row, offset in enumerate(offsets) if offset in known}


def store(records: Records, are_chosen: Sequence[bool], import_id: int | None) -> None:
    rows = [(*stretch, blobs.pack(places), import_id) for *stretch, places in _by_stream(records, are_chosen)]
    sql.insert(Receipt, ["stream", "first", "last", "marks", "import_id"], rows)


def _by_stream(records: Records, are_chosen: Sequence[bool]) -> Iterator[tuple[str, int, int, list[tuple[int, int]]]]:
    """Yields each stream of the chosen records, with their lowest and highest position and all their places."""
    chosen: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for stream, part in runs(records.streams):
        chosen[stream] += compress(records.places[part], are_chosen[part])
    for stream, places in chosen.items():
        if stream and (positions := list(map(itemgetter(0), places))):
            yield stream, min(positions), max(positions), places
