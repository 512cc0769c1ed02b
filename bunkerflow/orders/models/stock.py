from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from bunkerflow.database.fields import KeyField
from bunkerflow.orders import tonnes
from bunkerflow.orders.models.workflows import Workflow


class Resource(models.Model):
    """The stock of one grade at one port. The database refuses a negative amount, and amounts that do not add up."""

    id = KeyField(primary_key=True)
    shared_id = KeyField(
        unique=True,
        null=True,
        help_text="The id in upper case. Null for a second spelling, which only version 0.1.0 could make.",
    )
    name = models.TextField()
    available_kg = models.PositiveBigIntegerField(default=0)
    reserved_kg = models.PositiveBigIntegerField(default=0)
    consumed_kg = models.PositiveBigIntegerField(default=0)
    total_kg = models.PositiveBigIntegerField(default=0, help_text="No order changes it.")
    # These four only ever grow. They are kept with or without regions, which are told of them.
    removed_kg = models.PositiveBigIntegerField(default=0, help_text="Taken away by setting the stock lower.")
    released_kg = models.PositiveBigIntegerField(default=0, help_text="Reserved, and then freed.")
    given_kg = models.JSONField(default=dict, help_text="Transferred, by the region that got it.")
    gotten_kg = models.PositiveBigIntegerField(default=0, help_text="Transferred here by other regions.")
    lost_reserved_kg = models.PositiveBigIntegerField(default=0, help_text="Reserved by orders that a restore lost.")
    past_consumed_kg = models.PositiveBigIntegerField(default=0, help_text="Consumed by orders pruned or lost.")
    shortfall_kg = models.PositiveBigIntegerField(default=0, help_text="Promised beyond the share, after a restore.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ["view"]
        permissions = [("move_stock", "Can receive, transfer and remove stock")]
        verbose_name = verbose_name_plural = "stock"
        constraints = [
            models.CheckConstraint(
                condition=Q(total_kg=F("available_kg") + F("reserved_kg") + F("consumed_kg")), name="stock_adds_up"
            )
        ]

    def __str__(self) -> str:
        return str(self.id)


class Reservation(models.Model):
    class State(models.TextChoices):
        HELD = "Held"
        CONSUMED = "Consumed"
        RELEASED = "Released"

    workflow = models.OneToOneField(Workflow, models.PROTECT, primary_key=True, related_name="reservation")
    resource = models.ForeignKey(Resource, models.PROTECT, related_name="reservations", db_index=False)
    quantity_kg = models.PositiveBigIntegerField()
    state = models.TextField(choices=State, default=State.HELD)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []
        indexes = [
            models.Index(fields=["resource", "state"], name="reservation_by_resource"),
            models.Index(fields=["expires_at"], condition=Q(state="Held"), name="reservation_held"),
        ]
        constraints = [models.CheckConstraint(condition=Q(quantity_kg__gt=0), name="reservation_above_zero")]

    def __str__(self) -> str:
        return f"{tonnes.from_kg(self.quantity_kg):,} t of {self.resource_id}"


class Movement(models.Model):
    """Fuel that was received, or given to another region. Its key is what makes a repeat do nothing."""

    class Kind(models.TextChoices):
        RECEIPT = "Receipt"
        TRANSFER = "Transfer"
        # A transfer that the other region asked for.
        GRANT = "Grant"

    kind = models.TextField(choices=Kind)
    key = KeyField()
    resource_id = KeyField(db_index=True)
    region = models.TextField(default="")
    quantity_kg = models.PositiveBigIntegerField()
    by = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["key", "kind"], name="one_movement_per_key")]

    def __str__(self) -> str:
        tonnes_moved = f"{tonnes.shown(self.quantity_kg)} of {self.resource_id}"
        return f"gave {tonnes_moved} to {self.region}" if self.region else f"received {tonnes_moved}"
