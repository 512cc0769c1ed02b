"""`GET /changes`: every event in landing order, for a reader that keeps its place."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import ApiError, invalid_request, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import Shape, failure, success
from bunkerflow.web.paging import MAX_LIMIT
from bunkerflow.web.views import ApiView
from landing import changes
from landing.api.shapes import EventSerializer


class ChangesQuery(Shape):
    limit = serializers.IntegerField(default=50, min_value=1, help_text=f"Cut to {MAX_LIMIT}.")
    after = serializers.CharField(required=False, max_length=1000, help_text="The `next` of the reply before.")


class ChangesSerializer(Shape):
    items = EventSerializer(many=True)
    count = serializers.IntegerField(help_text="Below `limit` once the reader has caught up.")
    limit = serializers.IntegerField()
    next = serializers.CharField(help_text="Keep it, and pass it as `after`, now or at any later time. Never null.")


class ChangesView(ApiView):
    scope = Scope.READ
    queries = {"GET": ChangesQuery}

    @extend_schema(
        operation_id="listChanges",
        tags=["trades"],
        responses={200: success(ChangesSerializer), 409: failure("`after` is from another history.")},
    )
    def get(self, request: Request) -> Response:
        """Every event in the order of landing. A reader that passes each `next` as `after` misses none."""
        after = _position(self.query["after"]) if "after" in self.query else changes.START
        limit = min(self.query["limit"], MAX_LIMIT)
        events, position = changes.read(after, limit, self.caller.narrow(self.query, "source_system"))
        items = [each.to_event().to_json() for each in events]
        return ok({"items": items, "count": len(items), "limit": limit, "next": str(position)})


def _position(text: str) -> changes.Position:
    try:
        position = changes.Position.parse(text)
    except ValueError:
        raise invalid_request(Problem("after", "invalid", "after must be a next that /changes gave.")) from None
    if not position.is_ours():
        message = (
            "This database has no such place: it was restored from an earlier backup, or is another one. "
            "Read again from the start, without after."
        )
        raise ApiError(409, "history_changed", message)
    return position
