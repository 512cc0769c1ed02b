"""`limit` and `offset`, the same on every list."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from rest_framework import serializers

MAX_LIMIT = 500

Row = TypeVar("Row", bound=Model)


class PageQuery(serializers.Serializer[Any]):
    limit = serializers.IntegerField(default=50, min_value=1, help_text=f"Cut to {MAX_LIMIT}.")
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)


def page(rows: QuerySet[Row], query: Mapping[str, Any], to_json: Callable[[Row], Any]) -> dict[str, Any]:
    """`count` is the page's own. Counting every match would make each page as slow as the whole table."""
    limit, offset = min(query["limit"], MAX_LIMIT), query["offset"]
    items = [to_json(row) for row in rows[offset : offset + limit]]
    return {"items": items, "count": len(items), "limit": limit, "offset": offset}
