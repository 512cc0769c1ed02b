"""The replies of the routes that read trades, for the OpenAPI document."""

from rest_framework import serializers

from bunkerflow.contract.events import Channel, EventType
from bunkerflow.web.openapi import Shape


def _amount(places: int) -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=None, decimal_places=places)


class PayloadSerializer(Shape):
    tradeReference = serializers.CharField()
    vesselImo = serializers.CharField()
    port = serializers.CharField()
    product = serializers.CharField()
    quantityMt = _amount(3)
    priceUsdPerMt = _amount(4)
    counterparty = serializers.CharField()
    tradedAtUtc = serializers.DateTimeField()
    totalUsd = _amount(2)


class EventSerializer(Shape):
    eventId = serializers.UUIDField()
    eventType = serializers.ChoiceField([kind.value for kind in EventType])
    schemaVersion = serializers.IntegerField()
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
