"""Remembers which rows of a file, and which Kafka messages, have been dealt with."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import compress, repeat
from operator import or_

from django.db.models import Q

from bunkerflow.database import blobs, sql
from ingestion.models import Receipt
from ingestion.pipeline.batches import Records


def rows_with_one(records: Records) -> set[int]:
    stretches = [
        Q(stream=stream, last__gte=min(places)[0], first__lte=max(places)[0])
        for stream, places in _by_stream(records, repeat(True)).items()
    ]
    if not stretches:
        return set()
    stored = Receipt.objects.filter(reduce(or_, stretches)).values_list("stream", "marks")
    known = {(stream, tuple(place)) for stream, packed in stored for place in blobs.unpack(packed)}
    offsets = zip(records.streams, records.places, strict=True) if known else ()
    return {row for row, offset in enumerate(offsets) if offset in known}


def store(records: Records, are_chosen: Iterable[bool], import_id: int | None) -> None:
    rows = [
        (stream, min(places)[0], max(places)[0], blobs.pack(places), import_id)
        for stream, places in _by_stream(records, are_chosen).items()
    ]
    sql.insert(Receipt, ["stream", "first", "last", "marks", "import_id"], rows)


def _by_stream(records: Records, are_chosen: Iterable[bool]) -> dict[str, list[tuple[int, int]]]:
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for stream, place in compress(zip(records.streams, records.places, strict=True), are_chosen):
        places[stream].append(place)
    places.pop("", None)
    return places
