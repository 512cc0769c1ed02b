from django.db import models
from django.db.models import Q

from bunkerflow.database.fields import KeyField


class AuditEntry(models.Model):
    """An act: one thing that a person or an API key did. Entries are only ever added."""

    at = models.DateTimeField()
    actor = KeyField()
    action = KeyField()
    subject = KeyField(db_index=True)
    record_id = KeyField(db_default="", help_text="The source's id of the record that it concerns, if there is one.")
    reason = models.TextField(db_default="")
    # JSON as text: PostgreSQL's own type refuses some of what a rejected record may hold.
    before = models.TextField()
    after = models.TextField()
    sealed_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "audit entries"
        default_permissions = ["view"]
        indexes = [
            models.Index(fields=["record_id"], name="act_by_record"),
            models.Index(fields=["id"], condition=Q(sealed_at=None), name="act_unsealed"),
        ]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"


class Log(models.Model):
    """One Merkle tree. Only the newest grows; those before it were ended by `audit restart`."""

    origin = models.TextField()
    size = models.PositiveBigIntegerField(default=0)
    checkpoint = models.TextField(default="", help_text="The latest signed note. It follows `size` in a moment.")
    verifier_keys = models.JSONField(default=list, help_text="Of all that have signed, the latest first.")
    stopped_by = models.TextField(default="", help_text="Why sealing has stopped, if it has.")

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"{self.origin}, {self.size} leaves"

    @classmethod
    def current(cls) -> "Log | None":
        return cls.objects.order_by("id").last()

    @property
    def key_name(self) -> str:
        """The first log's origin. Later ones add a part to it, so that an auditor's key outlasts a restart."""
        return "/".join(self.origin.split("/")[:2])


class Tile(models.Model):
    """Up to 256 hashes: of leaves on level 0, and of full tiles of the level below on any other."""

    log = models.ForeignKey(Log, models.DO_NOTHING, db_constraint=False, db_index=False)
    level = models.PositiveSmallIntegerField()
    number = models.PositiveBigIntegerField()
    hashes = models.BinaryField()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["log", "level", "number"], name="one_tile")]

    def __str__(self) -> str:
        return f"tile {self.number} of level {self.level}"


class Bundle(models.Model):
    """Leaves of one tile that were sealed together, compressed. They outlive what `prune` drops."""

    log = models.ForeignKey(Log, models.DO_NOTHING, db_constraint=False, db_index=False)
    start = models.PositiveBigIntegerField()
    leaves = models.BinaryField()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["log", "start"], name="one_bundle")]

    def __str__(self) -> str:
        return f"leaves from {self.start}"


class Position(models.Model):
    """Where the current log has an event or an act. Its primary key keeps anything from being sealed twice."""

    name = KeyField(primary_key=True)
    index = models.BigIntegerField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"{self.name} at {self.index}"
