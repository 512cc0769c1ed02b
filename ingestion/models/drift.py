from django.db import models

from bunkerflow.database.fields import KeyField


class KnownFields(models.Model):
    """The field names that a source is known to send on one channel."""

    source = KeyField()
    channel = KeyField()
    state = models.TextField(help_text="A `field_names.FieldNames`, as JSON.")

    class Meta:
        verbose_name_plural = "known fields"
        constraints = [models.UniqueConstraint(fields=["source", "channel"], name="known_fields_unique")]

    def __str__(self) -> str:
        return f"fields of {self.source} ({self.channel})"


class Drift(models.Model):
    """A field name that a source has started or stopped sending."""

    class Change(models.TextChoices):
        APPEARED = "appeared"
        DISAPPEARED = "disappeared"

    source = KeyField()
    channel = KeyField()
    field = models.TextField()
    change = models.CharField(max_length=20, choices=Change)
    origin = models.TextField(help_text="The batch in which it was noticed.")
    noticed_at = models.DateTimeField(auto_now_add=True)
    acknowledged_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "drift"

    def __str__(self) -> str:
        return f"{self.field} {self.change} in {self.source}"
