from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from bunkerflow.database.fields import KeyField
from bunkerflow.orders import tonnes
from bunkerflow.orders.models.workflows import Workflow


class Resource(models.Model):
    """The stock of one grade at one port. The database refuses a negative amount, and amounts that do not add up."""

    id = KeyField(primary_key=True)
    name = models.TextField()
    available_kg = models.PositiveBigIntegerField(default=0)
    reserved_kg = models.PositiveBigIntegerField(default=0)
    consumed_kg = models.PositiveBigIntegerField(default=0)
    total_kg = models.PositiveBigIntegerField(default=0, help_text="Only setting the stock changes it.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ["view"]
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

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["resource", "state"], name="reservation_by_resource")]
        constraints = [models.CheckConstraint(condition=Q(quantity_kg__gt=0), name="reservation_above_zero")]

    def __str__(self) -> str:
        return f"{tonnes.from_kg(self.quantity_kg):,} t of {self.resource_id}"
