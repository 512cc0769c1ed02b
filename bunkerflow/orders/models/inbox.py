"""The consumer's side. It knows only what messages say, so it may name a workflow that is not in this database."""

from django.db import models
from django.utils import timezone

from bunkerflow.database.fields import KeyField
from bunkerflow.orders.models.workflows import Workflow


class Receipt(models.Model):
    """Proof that a consumer has handled a message: by its event id or, if it has none, by its position."""

    consumer = KeyField()
    event_id = KeyField(default="")
    position = KeyField(default="")
    digest = models.TextField()
    workflow = models.ForeignKey(Workflow, models.DO_NOTHING, db_constraint=False, null=True, related_name="receipts")
    version = models.PositiveIntegerField(default=0)
    event_type = models.TextField(default="")
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["event_id", "position", "consumer"], name="one_receipt")]

    def __str__(self) -> str:
        return str(self.event_id or self.position)


class Projection(models.Model):
    """A workflow as its events tell it."""

    workflow = models.OneToOneField(
        Workflow, models.DO_NOTHING, db_constraint=False, primary_key=True, related_name="projection"
    )
    event_count = models.PositiveIntegerField(default=0)
    last_version = models.PositiveIntegerField(default=0)
    last_event_type = models.TextField(default="")

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"{self.event_count} events, the last {self.last_event_type}"

    def count(self, receipt: Receipt) -> None:
        """The last event is the highest version, not the latest to arrive, so any order gives one result."""
        self.event_count += 1
        self.last_version, self.last_event_type = max(
            (self.last_version, self.last_event_type), (receipt.version, receipt.event_type)
        )
