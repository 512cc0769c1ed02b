from django.db import models
from django.db.models import QuerySet
from django.utils import timezone

from bunkerflow.database.fields import KeyField
from bunkerflow.messaging import outbox
from bunkerflow.messaging.models import OutboxEntry


class Endpoint(models.Model):
    """How far a webhook has been told, and how sending to it goes. It outlasts its section of the configuration."""

    name = KeyField(unique=True)
    identity = KeyField(help_text="A digest of its address as configured, by which it is known under a new name.")
    enrolled_at = models.DateTimeField(default=timezone.now)
    position = KeyField(default="", help_text="Among the changes. Empty until it takes trades.")
    follows_breaks = models.BooleanField(default=False)
    delivered_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0, help_text="Since the last delivery.")
    last_error = models.TextField(default="")
    paused_until = models.DateTimeField(null=True)
    paused_for = KeyField(default="", help_text="A digest of the settings that failed. Others need not wait.")

    class Meta:
        default_permissions = ["view"]
        permissions = [("operate_webhooks", "Can test, retry, replay and forget webhooks")]

    def __str__(self) -> str:
        return str(self.name)

    @property
    def destination(self) -> str:
        return f"webhook {self.pk}"

    @property
    def row(self) -> QuerySet["Endpoint"]:
        """For updates. Several workers each change columns of their own, so none saves the whole."""
        return Endpoint.objects.filter(pk=self.pk)

    @property
    def waiting(self) -> QuerySet[OutboxEntry]:
        return outbox.waiting(self.destination)

    @property
    def entries(self) -> QuerySet[OutboxEntry]:
        return OutboxEntry.objects.filter(destination=self.destination)


class Told(models.Model):
    """An open break or a raised alert, as a webhook last heard of it."""

    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="told", db_index=False)
    kind = KeyField()
    key = KeyField()
    figures = KeyField()
    told_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["endpoint", "kind", "key"], name="told_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"
