"""Leases and counters. The messaging app's label names their tables, and it holds their migrations."""

from django.db import models

from bunkerflow.database.fields import KeyField


class Lease(models.Model):
    """Who holds a named job, and until when."""

    name = KeyField(primary_key=True)
    holder = KeyField()
    expires_at = models.DateTimeField()

    class Meta:
        app_label = "messaging"

    def __str__(self) -> str:
        return str(self.name)


class Counter(models.Model):
    """A share of a running total. Writers use different shards, so they do not queue for one row."""

    pk = models.CompositePrimaryKey("name", "labels", "shard")
    name = KeyField()
    labels = KeyField()
    shard = models.PositiveSmallIntegerField()
    value = models.BigIntegerField()
    updated_at = models.DateTimeField()

    class Meta:
        app_label = "messaging"

    def __str__(self) -> str:
        return f"{self.name}{self.labels}"
