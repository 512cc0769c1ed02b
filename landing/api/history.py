"""A trade's history over HTTP."""

from datetime import datetime
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract import printable
from bunkerflow.web import dead_letters
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import Shape, success
from bunkerflow.web.views import ApiView
from ingestion.api.corrections import CorrectView
from landing.api.shapes import PayloadSerializer
from landing.trades import history


def _time_field(help_text: str = "") -> serializers.DateTimeField:
    return serializers.DateTimeField(allow_null=True, help_text=help_text)


class DifferenceSerializer(Shape):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class RevisionSerializer(Shape):
    revision = serializers.IntegerField()
    eventId = serializers.UUIDField()
    eventType = serializers.CharField(allow_null=True)
    channel = serializers.CharField(allow_null=True)
    sourceVersion = serializers.CharField(allow_null=True)
    origin = serializers.CharField(allow_blank=True)
    by = serializers.CharField(allow_null=True, help_text="Who made it, if it is a correction or an undo.")
    reason = serializers.CharField(allow_null=True)
    raw = serializers.CharField(allow_null=True, help_text="The input as text. Null once it has been pruned.")
    payload = PayloadSerializer(allow_null=True)
    changes = DifferenceSerializer(many=True, help_text="From the revision before.")
    acceptedAt = _time_field()
    publishedAt = _time_field("Null until then, and once its outbox entry has been pruned.")
    landedAt = _time_field()
    writtenToLakeAt = _time_field()


class HistorySerializer(Shape):
    revisions = RevisionSerializer(many=True)
    deadLetters = dead_letters.DeadLetterSerializer(many=True)


class TradeView(ApiView):
    scope = Scope.READ

    @extend_schema(operation_id="followTrade", tags=["trades"], responses=success(HistorySerializer))
    def get(self, request: Request, sourceSystem: str, sourceRecordId: str) -> Response:
        """Each revision with its raw input, what changed and how far it has come, and the trade's dead letters."""
        self.caller.require_source(sourceSystem.strip().lower())
        # A final slash was taken off the path as optional, but it may be the end of the id.
        trade = history.of(sourceSystem, f"{sourceRecordId}/") if request.path.endswith("/") else None
        trade = trade or history.of(sourceSystem, sourceRecordId)
        if trade is None:
            raise ApiError(404, "not_found", "No record with this source and id has arrived.")
        letters = [dead_letters.to_json(letter) for letter in trade.letters]
        return ok({"revisions": [_step_json(step) for step in trade.steps], "deadLetters": letters})


_correct, _follow = CorrectView.as_view(), TradeView.as_view()


@wraps(_correct)
def correct_or_follow(request: HttpRequest, sourceSystem: str, sourceRecordId: str) -> HttpResponseBase:
    """Tells a correction from a look at a trade whose id ends in /correct."""
    if request.method in ("GET", "HEAD"):
        return _follow(request, sourceSystem=sourceSystem, sourceRecordId=f"{sourceRecordId}/correct")
    return _correct(request, sourceSystem=sourceSystem, sourceRecordId=sourceRecordId)


def _step_json(step: history.Step) -> dict[str, Any]:
    event = step.event
    return {
        "revision": step.revision.number,
        "eventId": step.revision.event_id,
        "eventType": event and event.event_type,
        "channel": event and event.channel,
        "sourceVersion": step.revision.version or None,
        "origin": step.origin,
        "by": step.act and step.act.actor,
        "reason": step.act and step.act.reason,
        "raw": None if step.raw is None else printable.of_bytes(step.raw),
        "payload": event and event.payload and event.payload.to_json(),
        "changes": [change._asdict() for change in step.changes],
        "acceptedAt": _time(step.accepted_at),
        "publishedAt": _time(step.published_at),
        "landedAt": _time(step.landed_at),
        "writtenToLakeAt": _time(step.written_at),
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
