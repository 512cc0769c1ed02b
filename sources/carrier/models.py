from django.db import models

from bunkerflow.database.fields import KeyField


class Entry(models.Model):
    """All that the carrier knows under one idempotency key. It is stored, since a real one outlives our crashes."""

    class State(models.TextChoices):
        ASKED = "asked"
        CONFIRMED = "confirmed"
        CANCELLED = "cancelled"

    book = KeyField(help_text="bookings or payments")
    key = KeyField()
    state = models.TextField(choices=State, default=State.ASKED)
    request = models.TextField(default="")
    calls = models.PositiveIntegerField(default=0)
    staged_failures = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["book", "key"], name="one_entry_per_key")]

    def __str__(self) -> str:
        return f"{self.book} {self.key}: {self.state}"
