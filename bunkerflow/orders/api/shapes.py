"""Requests, which these check, and replies, which they only describe."""

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from bunkerflow import environment
from bunkerflow.orders.api.fields import Amount, Text, quantity
from bunkerflow.orders.carrier import client
from bunkerflow.orders.models import Reservation, Step
from bunkerflow.orders.models.states import Status
from bunkerflow.web.openapi import Shape
from bunkerflow.web.paging import PageQuery

KEY_HEADER = "X-Idempotency-Key"
KEY_PARAMETER = OpenApiParameter(KEY_HEADER, str, OpenApiParameter.HEADER, description="Wins over correlationId.")


class KeySerializer(Shape):
    correlationId = Text(required=False, help_text=f"The idempotency key, unless {KEY_HEADER} gives it.")


class NewWorkflowSerializer(KeySerializer):
    payload = serializers.JSONField(required=False, help_text="Any JSON. A `trade` in it is ingested on completion.")
    payloadJson = serializers.CharField(required=False, help_text="The same as JSON in a string. Give one of the two.")


class FuelSerializer(Shape):
    resourceId = Text()
    quantity = quantity()


class ReserveSerializer(FuelSerializer):
    expiresInSeconds = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=environment.MOST_SECONDS,
        help_text="The workflow is cancelled unless it is dispatched or ended by then.",
    )


class DispatchSerializer(Shape):
    destinationAddress = Text()
    mode = serializers.ChoiceField(
        client.MODES, required=False, allow_null=True, help_text="Steers the simulated carrier."
    )


class SagaSerializer(KeySerializer, FuelSerializer, DispatchSerializer):
    amount = Amount(2, help_text="US dollars.")
    simulatePaymentFailure = serializers.BooleanField(default=False)
    trade = serializers.DictField(required=False, help_text="A trade's fields, ingested on completion.")


class WorkflowQuery(PageQuery):
    status = serializers.ChoiceField(Status.values, required=False)
    correlationId = Text(required=False)


class SetStockSerializer(Shape):
    name = Text(required=False)
    available = quantity(allow_zero=True)


class ReceiveSerializer(KeySerializer):
    quantity = quantity()


class TransferSerializer(ReceiveSerializer):
    to = Text(help_text="The region that gets it.")


class ShareSerializer(Shape):
    available = serializers.FloatField()
    reserved = serializers.FloatField()
    consumed = serializers.FloatField()


class ResourceSerializer(ShareSerializer):
    id = serializers.CharField()
    name = serializers.CharField()
    regions = serializers.DictField(child=ShareSerializer(), required=False, help_text="With regions: as last heard.")
    total = ShareSerializer(required=False, help_text="With regions: their sum.")
    lastHeardAt = serializers.DictField(
        child=serializers.DateTimeField(allow_null=True), required=False, help_text="With regions: by peer."
    )


class RemovedResourceSerializer(Shape):
    id = serializers.CharField()


class RegionMessageSerializer(Shape):
    sender = serializers.CharField()
    to = serializers.CharField()
    publicKey = serializers.CharField()
    challenge = serializers.CharField()
    answering = serializers.CharField(allow_blank=True)
    statements = serializers.ListField(child=serializers.DictField())
    want = serializers.DictField(required=False, allow_null=True)


class ReservationSerializer(Shape):
    resourceId = serializers.CharField()
    quantity = serializers.FloatField()
    status = serializers.ChoiceField(Reservation.State.values)
    expiresAt = serializers.DateTimeField(required=False)


class StepSerializer(Shape):
    name = serializers.ChoiceField(Step.Name.values)
    status = serializers.ChoiceField(Step.State.values)
    attemptCount = serializers.IntegerField()
    reference = serializers.CharField(allow_null=True, help_text="The carrier's tracking number or payment id.")
    error = serializers.CharField(allow_null=True)
    updatedAt = serializers.DateTimeField()


class WorkflowEventSerializer(Shape):
    eventId = serializers.UUIDField()
    eventType = serializers.CharField()
    version = serializers.IntegerField()
    occurredAtUtc = serializers.DateTimeField()


class ProjectionSerializer(Shape):
    eventCount = serializers.IntegerField()
    lastEventType = serializers.CharField(allow_null=True)


class WorkflowSerializer(Shape):
    id = serializers.UUIDField()
    correlationId = serializers.CharField()
    status = serializers.ChoiceField(Status.values)
    version = serializers.IntegerField()
    payload = serializers.JSONField(allow_null=True)
    createdAt = serializers.DateTimeField()
    updatedAt = serializers.DateTimeField()
    trackingNumber = serializers.CharField(allow_null=True)
    reservations = ReservationSerializer(many=True)
    steps = StepSerializer(many=True)
    events = WorkflowEventSerializer(many=True)
    projection = ProjectionSerializer(help_text="What the consumer has counted. With Kafka it follows a little later.")


class DispatchedSerializer(WorkflowSerializer):
    attemptCount = serializers.IntegerField()
