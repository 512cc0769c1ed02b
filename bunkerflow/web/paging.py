"""`limit`, `offset` and `after`, the same on every list."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import Field, Model, Q, QuerySet
from rest_framework import serializers

from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import invalid_request
from bunkerflow.web.unknown_names import Shape

MAX_LIMIT = 500

Row = TypeVar("Row", bound=Model)


class PageQuery(Shape):
    limit = serializers.IntegerField(default=50, min_value=1, help_text=f"Cut to {MAX_LIMIT}.")
    after = serializers.CharField(required=False, max_length=1000, help_text="The `next` of the page before.")
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1, help_text="Rows to pass over.")


def page(rows: QuerySet[Row], query: Mapping[str, Any], to_json: Callable[[Row], Any]) -> dict[str, Any]:
    """Returns one page of `rows`, which must be ordered by columns that never change, are never null, and end in a key.

    `count` is the page's own. Counting every match would make each page as slow as the whole table.
    """
    limit, offset = min(query["limit"], MAX_LIMIT), query["offset"]
    order = [str(term) for term in rows.query.order_by]
    columns: list[Any] = [rows.model._meta.get_field(term.removeprefix("-")) for term in order]
    if "after" in query:
        if offset:
            raise invalid_request(Problem("offset", "invalid", "Page by after or by offset, not by both."))
        rows = rows.filter(_beyond(order, _position(query["after"], columns)))
    found = list(rows[offset : offset + limit + 1])
    items = [to_json(row) for row in found[:limit]]
    cursor = _cursor(found[limit - 1], columns) if len(found) > limit else None
    return {"items": items, "count": len(items), "limit": limit, "offset": offset, "next": cursor}


def _cursor(row: Model, columns: Sequence["Field[Any, Any]"]) -> str:
    """Encodes where a page ends. It holds the row's values, not a reference, so that it outlives the row."""
    position = [row._meta.model_name, *(column.value_to_string(row) for column in columns)]
    return urlsafe_b64encode(msgspec.json.encode(position)).decode().rstrip("=")


def _position(cursor: str, columns: Sequence["Field[Any, Any]"]) -> list[Any]:
    try:
        kind, *texts = msgspec.json.decode(urlsafe_b64decode(f"{cursor}=="), type=list[str])
        if kind == columns[0].model._meta.model_name and "".join(texts).isprintable():
            values = [column.clean(text, None) for column, text in zip(columns, texts, strict=True)]
            return [value.astimezone(UTC) if isinstance(value, datetime) else value for value in values]
    except (ValueError, OverflowError, ValidationError, msgspec.DecodeError):
        pass
    raise invalid_request(Problem("after", "invalid", "after must be the next that a page of this list gave."))


def _beyond(order: Sequence[str], position: Sequence[Any]) -> Q:
    """Selects the rows that sort after a position. It begins with a plain range, which an index can seek."""
    column, further = order[0].removeprefix("-"), "lt" if order[0].startswith("-") else "gt"
    beyond = Q((f"{column}__{further}", position[0]))
    if len(order) == 1:
        return beyond
    return Q((f"{column}__{further}e", position[0])) & (beyond | _beyond(order[1:], position[1:]))
