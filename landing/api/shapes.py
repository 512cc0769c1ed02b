"""The replies of the routes that read trades, for the OpenAPI document."""

from typing import Any

from rest_framework import serializers

from bunkerflow.contract.events import Channel, EventType
from bunkerflow.contract.fields import CHOICES, DIGITS, FIELDS, Field, Kind
from bunkerflow.web.openapi import Shape


def _amount(places: int, **options: Any) -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=None, decimal_places=places, **options)


def _shape_of(field: Field) -> Any:
    options: dict[str, Any] = {"required": field.required, "allow_null": field.kind is not Kind.TIME}
    if field.kind in DIGITS:
        return _amount(DIGITS[field.kind][1], **options)
    if field.kind in CHOICES:
        return serializers.ChoiceField(CHOICES[field.kind], **options)
    shapes = {Kind.TIME: serializers.DateTimeField, Kind.DATE: serializers.DateField}
    return shapes.get(field.kind, serializers.CharField)(**options)


class PayloadSerializer(Shape):
    """Schema version 1 has the required members, none of them null. Version 2 has all, null where absent."""

    def get_fields(self) -> dict[str, Any]:
        return {field.name: _shape_of(field) for field in FIELDS}


class EventSerializer(Shape):
    eventId = serializers.UUIDField()
    eventType = serializers.ChoiceField([kind.value for kind in EventType])
    schemaVersion = serializers.IntegerField()
    document = serializers.ChoiceField(CHOICES[Kind.DOCUMENT], required=False, help_text="In schema version 2.")
    sourceSystem = serializers.CharField()
    sourceRecordId = serializers.CharField()
    revision = serializers.IntegerField()
    channel = serializers.ChoiceField([channel.value for channel in Channel])
    occurredAtUtc = serializers.DateTimeField()
    ingestedAtUtc = serializers.DateTimeField()
    payload = PayloadSerializer(allow_null=True, help_text="Null in a cancellation.")
    deduplicationKey = serializers.CharField()


class SummaryRowSerializer(Shape):
    port = serializers.CharField()
    product = serializers.CharField()
    trades = serializers.IntegerField()
    totalMt = _amount(1)
    totalUsd = _amount(2)
    avgPrice = _amount(2)
    weightedPrice = _amount(2)
    vessels = serializers.IntegerField()


class SummarySerializer(Shape):
    items = SummaryRowSerializer(many=True)


class ReadinessSerializer(Shape):
    status = serializers.CharField()
    landedEvents = serializers.IntegerField()
