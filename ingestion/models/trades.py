from django.db import models

from bunkerflow.contract import events
from bunkerflow.database import blobs
from bunkerflow.database.fields import KeyField

_IS_IMPORTED = models.Q(import_id__isnull=False)


class Batch(models.Model):
    """One call of `accept`: what it received, and the raw records that became revisions."""

    source = KeyField(help_text="Blank if the batch mixed several.")
    channel = KeyField()
    origin = models.TextField()
    received_at = models.DateTimeField(db_index=True)
    received = models.PositiveIntegerField()
    accepted = models.PositiveIntegerField()
    duplicate = models.PositiveIntegerField()
    rejected = models.PositiveIntegerField()
    raw_records = models.BinaryField()
    published_at = models.DateTimeField(null=True, help_text="Copied from its outbox entry when that is pruned.")
    import_id = models.BigIntegerField(null=True)

    class Meta:
        verbose_name_plural = "batches"
        indexes = [models.Index(fields=["import_id"], condition=_IS_IMPORTED, name="batch_by_import")]

    def __str__(self) -> str:
        return f"{self.received} records from {self.origin}"

    def raw_record(self, position: int) -> tuple[str, bytes]:
        """The origin and the bytes of the record that became the revision at this position."""
        origin, raw = blobs.unpack(self.raw_records)[position]
        return origin, raw


class Revision(models.Model):
    """One version of a trade: enough to judge the next record, and to prove what was accepted.

    Its event is the message at `position` in its batch's outbox entry.
    """

    # The record id leads because batches look up thousands of ids from one source.
    pk = models.CompositePrimaryKey("record_id", "source", "number")
    record_id = KeyField()
    source = KeyField()
    number = models.PositiveIntegerField()
    digest = models.BinaryField()
    version = KeyField(help_text="The highest source version seen while this revision was current.")
    occurred_on = models.DateField(help_text="The date under which the lake holds its event.")
    arrived_at = models.DateTimeField(help_text="For a replay, when its record last arrived.")
    # A checked foreign key would add a lookup to every row of a bulk insert.
    batch = models.ForeignKey(Batch, models.DO_NOTHING, db_constraint=False, related_name="revisions")
    position = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.source}:{self.record_id} revision {self.number}"

    @property
    def event_id(self) -> str:
        return events.event_id(self.source, self.record_id, self.number)


class FormerId(models.Model):
    """Says that the records with an id of their own belong to a trade that was stored under its reference."""

    pk = models.CompositePrimaryKey("source", "own_id")
    source = KeyField()
    own_id = KeyField()
    record_id = KeyField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "record_id"], name="former_id_once")]

    def __str__(self) -> str:
        return f"{self.source}:{self.own_id} is {self.record_id}"


class Receipt(models.Model):
    """The rows of a file, or messages of a partition, that one batch accepted or found to be duplicates."""

    stream = KeyField()
    first = models.BigIntegerField()
    last = models.BigIntegerField()
    marks = models.BinaryField(help_text="Each position with its stamp.")
    import_id = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["stream", "last"], name="receipt_by_position"),
            models.Index(fields=["import_id"], condition=_IS_IMPORTED, name="receipt_by_import"),
        ]

    def __str__(self) -> str:
        return f"{self.stream} {self.first} to {self.last}"
