"""Remembers which rows of a file, and which Kafka messages, have been dealt with."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_

from django.db.models import Q

from bunkerflow.database import blobs, sql
from ingestion.models import Receipt
from ingestion.pipeline.records import Offset


def load(marks: Iterable[Offset]) -> set[Offset]:
    """Every stored mark in the stretches that these marks span."""
    stretches = [
        Q(stream=stream, last__gte=min(places)[0], first__lte=max(places)[0])
        for stream, places in _by_stream(marks).items()
    ]
    if not stretches:
        return set()
    stored = Receipt.objects.filter(reduce(or_, stretches)).values_list("stream", "marks")
    return {Offset(stream, *place) for stream, packed in stored for place in blobs.unpack(packed)}


def store(marks: Iterable[Offset]) -> None:
    rows = [
        (stream, min(places)[0], max(places)[0], blobs.pack(places)) for stream, places in _by_stream(marks).items()
    ]
    sql.insert(Receipt, ["stream", "first", "last", "marks"], rows)


def _by_stream(marks: Iterable[Offset]) -> dict[str, list[tuple[int, int]]]:
    places = defaultdict(list)
    for mark in marks:
        places[mark.stream].append((mark.position, mark.stamp))
    return places
