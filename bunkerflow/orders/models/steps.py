from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from bunkerflow import tracing
from bunkerflow.database.fields import KeyField
from bunkerflow.orders.models.workflows import Workflow


class Step(models.Model):
    """Something done for a workflow, or undone. A call to the carrier is stored before it is made."""

    class Name(models.TextChoices):
        RESERVE = "Reserve"
        DISPATCH = "Dispatch"
        PAY = "Pay"
        REFUND = "Refund"
        CANCEL_BOOKING = "CancelBooking"
        RELEASE = "Release"

    class State(models.TextChoices):
        PENDING = "Pending"
        DONE = "Done"
        # The answer was no, so there is nothing to undo.
        REFUSED = "Refused"
        # Given up without an answer. The carrier may have acted all the same.
        FAILED = "Failed"
        # The workflow ended first. Here too the carrier may have acted.
        ABANDONED = "Abandoned"
        # An undo is never given up.
        UNDO_FAILING = "UndoFailing"

    OPEN = (State.PENDING, State.UNDO_FAILING)

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="steps")
    name = models.TextField(choices=Name)
    state = models.TextField(choices=State, default=State.PENDING)
    key = models.TextField(default="", help_text="The idempotency key of the booking or the payment.")
    request = models.JSONField(default=dict)
    mode = models.TextField(default="", help_text="How the simulated carrier is to behave.")
    attempts = models.PositiveIntegerField(default=0)
    reference = models.TextField(default="", help_text="The carrier's tracking number or payment id.")
    error = models.TextField(default="")
    trace = models.TextField(default=tracing.here, db_default="", help_text="Where it was planned, in a trace.")
    due_at = models.DateTimeField(db_default=Now())
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []
        ordering = ["id"]
        indexes = [models.Index(fields=["due_at"], condition=Q(state__in=["Pending", "UndoFailing"]), name="step_open")]

    def __str__(self) -> str:
        return f"{self.name}: {self.state}"

    @property
    def is_undo(self) -> bool:
        return self.name in (self.Name.REFUND, self.Name.CANCEL_BOOKING, self.Name.RELEASE)


class Breaker(models.Model):
    name = KeyField(primary_key=True)
    failures = models.PositiveIntegerField(default=0, help_text="Calls that have failed in a row.")
    open_until = models.DateTimeField(db_default=Now())

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return str(self.name)
