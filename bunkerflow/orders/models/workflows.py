from typing import Any
from uuid import uuid4

from django.db import models
from django.utils import timezone

from bunkerflow.contract import jsontext
from bunkerflow.database.fields import KeyField
from bunkerflow.orders.models.states import Status


class Workflow(models.Model):
    """One order. Whoever changes it, its reservation or its steps holds its row lock."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    correlation_id = KeyField(unique=True, help_text="The idempotency key that created it.")
    status = models.TextField(choices=Status, default=Status.CREATED)
    version = models.PositiveIntegerField(default=0)
    is_saga = models.BooleanField("saga", default=False)
    payload_json = models.BinaryField()
    payload_digest = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ["view"]
        permissions = [("end_workflow", "Can cancel or fail a workflow"), ("dispatch_workflow", "Can dispatch again")]
        indexes = [
            models.Index(fields=["created_at", "id"], name="workflow_by_age"),
            models.Index(fields=["status", "created_at", "id"], name="workflow_by_status"),
        ]

    def __str__(self) -> str:
        return str(self.correlation_id)

    @property
    def payload(self) -> Any:
        return jsontext.loads(bytes(self.payload_json))


class Event(models.Model):
    """A state that a workflow entered, and the message that says so. It outlives its outbox entry."""

    id = KeyField(primary_key=True)
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="events", db_index=False)
    version = models.PositiveIntegerField()
    type = models.TextField()
    status = models.TextField(choices=Status)
    occurred_at = models.DateTimeField()
    body = models.BinaryField()
    digest = models.TextField()
    outbox_entry_id = models.BigIntegerField(help_text="The entry that last carried it, which may have been pruned.")
    sealed_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []
        ordering = ["version"]
        indexes = [models.Index(fields=["id"], condition=models.Q(sealed_at=None), name="order_event_unsealed")]
        constraints = [models.UniqueConstraint(fields=["workflow", "version"], name="one_event_per_version")]

    def __str__(self) -> str:
        return f"{self.type} {self.id}"


class PrunedWorkflow(models.Model):
    """What is left of a workflow after `prune`: enough to answer a repeat of the request that created it."""

    id = models.UUIDField(primary_key=True)
    correlation_id = KeyField(unique=True)
    status = models.TextField(choices=Status)
    version = models.PositiveIntegerField()
    is_saga = models.BooleanField()
    payload_digest = models.TextField()
    tracking_number = models.TextField(default="")
    failed_step = models.TextField(default="")
    error = models.TextField(default="")
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return str(self.correlation_id)
