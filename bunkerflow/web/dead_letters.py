"""Reading dead letters over HTTP."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.web.envelope import ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import ProblemSerializer, Shape, page_of, success
from bunkerflow.web.paging import PageQuery, page
from bunkerflow.web.views import ApiView


class LetterFilter(Shape):
    state = serializers.ChoiceField(DeadLetter.State.values, required=False)
    sourceSystem = serializers.CharField(required=False, max_length=200)
    code = serializers.CharField(
        required=False, max_length=200, help_text="The letter's code, or that of any of its details."
    )


class LetterQuery(LetterFilter, PageQuery):
    pass


class DeadLetterSerializer(Shape):
    id = serializers.IntegerField()
    kind = serializers.CharField()
    sourceSystem = serializers.CharField(allow_blank=True)
    sourceRecordId = serializers.CharField(allow_blank=True)
    channel = serializers.CharField(allow_blank=True)
    origin = serializers.CharField(allow_blank=True)
    code = serializers.CharField()
    details = ProblemSerializer(many=True)
    state = serializers.ChoiceField(DeadLetter.State.values)
    resolution = serializers.CharField(allow_blank=True)
    timesSeen = serializers.IntegerField()
    firstSeenAt = serializers.DateTimeField()
    lastSeenAt = serializers.DateTimeField()


class WholeDeadLetterSerializer(DeadLetterSerializer):
    raw = serializers.CharField(allow_blank=True, help_text="The input as text, for reading.")
    rawBase64 = serializers.CharField(allow_blank=True, help_text="The input, byte for byte.")


def matching(query: Mapping[str, Any]) -> QuerySet[DeadLetter]:
    letters = DeadLetter.objects.all()
    if state := query.get("state"):
        letters = letters.filter(state=state)
    if source := query.get("sourceSystem"):
        letters = letters.filter(source=source.lower())
    if code := query.get("code"):
        letters = letters.filter(dead_letters.has_code(code.lower()))
    return letters


def to_json(letter: DeadLetter) -> dict[str, Any]:
    return {
        "id": letter.pk,
        "kind": letter.kind,
        "sourceSystem": letter.source,
        "sourceRecordId": letter.record_id,
        "channel": letter.channel,
        "origin": letter.origin,
        "code": letter.code,
        "details": letter.details,
        "state": letter.state,
        "resolution": letter.resolution,
        "timesSeen": letter.times_seen,
        "firstSeenAt": letter.first_seen_at.isoformat(),
        "lastSeenAt": letter.last_seen_at.isoformat(),
    }


class DeadLettersView(ApiView):
    scope = Scope.READ
    queries = {"GET": LetterQuery}

    @extend_schema(
        operation_id="listDeadLetters",
        tags=["dead letters"],
        responses=page_of(DeadLetterSerializer),
    )
    def get(self, request: Request) -> Response:
        """What was rejected and why, newest first."""
        query = self.query
        letters = matching(query).filter(self.caller.narrow(query))
        return ok(page(letters.defer("raw", "fields_json").order_by("-id"), query, to_json))


class DeadLetterView(ApiView):
    scope = Scope.READ

    @extend_schema(operation_id="getDeadLetter", tags=["dead letters"], responses=success(WholeDeadLetterSerializer))
    def get(self, request: Request, id: int) -> Response:
        """One dead letter, with its raw input."""
        letter = get_object_or_404(DeadLetter, pk=id)
        self.caller.require_source(letter.source)
        return ok(to_json(letter) | {"raw": letter.raw_text, "rawBase64": bytes(letter.raw)})
