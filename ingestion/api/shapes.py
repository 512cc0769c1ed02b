"""The bodies of the ingest routes, for the OpenAPI document. No record is ever checked by a serializer."""

from rest_framework import serializers

from bunkerflow.web.openapi import ErrorSerializer, ProblemSerializer, Shape
from ingestion.pipeline.records import Outcome

_OUTCOMES = [outcome.value for outcome in Outcome]


class SubmissionSerializer(Shape):
    sourceSystem = serializers.RegexField(r"^[A-Za-z0-9._-]{1,64}$")
    sourceRecordId = serializers.CharField(max_length=200)
    fields = serializers.DictField(help_text="The trade's values, under the contract's names or their usual others.")  # type: ignore[assignment]


class ReceiptSerializer(Shape):
    outcome = serializers.ChoiceField(_OUTCOMES)
    eventId = serializers.UUIDField(help_text="For a duplicate, that of the trade's current revision.")
    revision = serializers.IntegerField()
    warnings = ProblemSerializer(many=True)


class ItemResultSerializer(Shape):
    sourceSystem = serializers.CharField(allow_null=True)
    sourceRecordId = serializers.CharField(allow_null=True)
    outcome = serializers.ChoiceField(_OUTCOMES)
    eventId = serializers.UUIDField(allow_null=True)
    revision = serializers.IntegerField(allow_null=True)
    warnings = ProblemSerializer(many=True)
    error = ErrorSerializer(required=False)


class CountsSerializer(Shape):
    accepted = serializers.IntegerField(help_text="With those amended and cancelled.")
    duplicate = serializers.IntegerField(help_text="With those that were stale.")
    rejected = serializers.IntegerField()
    failed = serializers.IntegerField()


class BatchResultSerializer(CountsSerializer):
    results = ItemResultSerializer(many=True)
