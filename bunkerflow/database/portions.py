"""Taking a backlog a bounded portion at a time."""

from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import QuerySet


class Portion(NamedTuple):
    ids: list[int]
    more_may_wait: bool


def first(backlog: QuerySet[Any], size_field: str, *, total: int, rows: int) -> Portion:
    """At most `rows` rows from the front, up to and including the one whose size reaches `total`."""
    sizes = dict(backlog.values_list("id", size_field)[:rows])
    ahead = accumulate(sizes.values(), initial=0)
    ids = [id for id, size in zip(sizes, ahead, strict=False) if size < total]
    return Portion(ids, len(ids) < len(sizes) or len(sizes) == rows)
