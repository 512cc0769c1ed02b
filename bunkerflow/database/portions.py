"""Taking a backlog a bounded portion at a time."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import Expression, QuerySet, Value


class Portion(NamedTuple):
    ids: list[int]
    more_may_wait: bool


def first(backlog: QuerySet[Any], size_field: str | Expression, *, total: int, rows: int) -> Portion:
    """Takes at most `rows` rows from the front, up to and including the one whose size reaches `total`."""
    sizes = dict(backlog.values_list("id", size_field)[:rows])
    ahead = accumulate(sizes.values(), initial=0)
    ids = [id for id, size in zip(sizes, ahead, strict=False) if size < total]
    return Portion(ids, len(ids) < len(sizes) or len(sizes) == rows)


def all_ids(chosen: QuerySet[Any], size_field: str = "", *, total: int = 1, rows: int) -> Iterator[list[int]]:
    """Yields, in portions, the id of every row that was committed before the walk began, and maybe later ones.

    No query stays open in between.
    """
    after = 0
    while ids := first(chosen.filter(id__gt=after).order_by("id"), size_field or Value(0), total=total, rows=rows).ids:
        yield ids
        after = ids[-1]
