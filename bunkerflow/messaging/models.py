from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

import bunkerflow.runtime.models  # noqa: F401  (they carry this app's label)
from bunkerflow.contract import jsontext, printable
from bunkerflow.database.fields import KeyField
from bunkerflow.messaging import packing
from bunkerflow.messaging.transports import Unreadable


class OutboxEntry(models.Model):
    """One transaction's messages for one destination. It outlives publishing, so they can be sent again."""

    destination = KeyField()
    batch_id = models.BigIntegerField(null=True, db_index=True)
    messages = models.BinaryField()
    message_count = models.PositiveIntegerField()
    is_resend = models.BooleanField(default=False)
    traces = models.JSONField(null=True, help_text="Each message's place in a trace, or one place for all.")
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, help_text="Set if it is published only once it has arrived.")
    not_before = models.DateTimeField(null=True, help_text="Set once it has failed so often that later ones pass it.")
    published_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.TextField(default="")

    class Meta:
        verbose_name_plural = "outbox entries"
        indexes = [models.Index(fields=["destination", "id"], condition=Q(published_at=None), name="outbox_waiting")]

    def __str__(self) -> str:
        return f"{self.message_count} messages for {self.destination}"

    @property
    def bodies(self) -> list[bytes]:
        """The messages, or none at all if the entry is damaged. The relay makes a dead letter of such a one."""
        try:
            return packing.unpack(self.messages)
        except Unreadable:
            return []


class BrokerRoute(models.Model):
    """Says that a destination's messages go through its broker, whatever the settings of any one process."""

    destination = KeyField(primary_key=True)
    since = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.destination)


class DeadLetter(models.Model):
    """One distinct failure, however often it was seen."""

    class State(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"
        DISCARDED = "discarded"

    fingerprint = KeyField(unique=True)
    kind = KeyField(help_text="What failed, which decides how it is replayed.")
    source = KeyField()
    record_id = KeyField()
    channel = KeyField()
    origin = models.TextField(help_text="Where it last came from: a request, an address, a row or an offset.")
    code = KeyField()
    details = models.JSONField()
    causes = KeyField(help_text="The details as |field:code| pairs, for filtering and grouping.")
    raw = models.BinaryField(help_text="The bytes as they first arrived.")
    fields_json = models.BinaryField(null=True, help_text="The record's fields, if they could be read.")
    context = models.JSONField(help_text="What a replay needs besides the fields.")
    state = KeyField(choices=State, default=State.OPEN)
    times_seen = models.PositiveIntegerField(default=1)
    first_seen_at = models.DateTimeField()
    last_seen_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    closed_by = models.TextField(default="", db_default="")
    resolution = models.TextField(default="", db_default="")
    repaired_revision = models.PositiveIntegerField(
        null=True, help_text="The trade's current revision once a replay had resolved this letter."
    )

    class Meta:
        indexes = [
            models.Index(fields=["record_id", "source"], name="letter_by_trade"),
            models.Index(fields=["state", "id"], name="letter_by_state"),
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.record_id or self.origin}: {self.code}"

    @property
    def raw_text(self) -> str:
        """The raw bytes for display. Those that are not UTF-8, and NUL, appear as escapes."""
        return printable.of_bytes(bytes(self.raw))

    @property
    def record_fields(self) -> dict[str, Any] | None:
        return None if self.fields_json is None else jsontext.loads(bytes(self.fields_json))


class StreamPosition(models.Model):
    """How far a group has handled a Kafka partition. A log that is read anew gets a new row."""

    group = KeyField()
    topic = KeyField()
    partition = models.PositiveIntegerField()
    topic_id = KeyField(help_text="The broker's id for the topic, which changes when it is made again; or empty.")
    next_offset = models.BigIntegerField(null=True, help_text="Empty until a consumer has found where to begin.")
    last_offset = models.BigIntegerField(null=True, help_text="Of the last message that was handled.")
    last_timestamp = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["group", "topic", "partition"], name="one_position")]

    def __str__(self) -> str:
        return f"{self.group} at {self.topic} {self.partition} {self.next_offset}"


class StreamGap(models.Model):
    """A place where a group could not go on reading a Kafka topic from where it had stopped."""

    class Cause(models.TextChoices):
        DELETED = "deleted"
        TRUNCATED = "truncated"
        RECREATED = "recreated"

    cause = KeyField(choices=Cause)
    group = KeyField()
    topic = KeyField()
    partition = models.PositiveIntegerField(null=True, help_text="Empty if the whole topic was made again.")
    expected_offset = models.BigIntegerField(null=True)
    resumed_offset = models.BigIntegerField(null=True)
    noticed_at = models.DateTimeField(default=timezone.now)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.TextField(default="")
    note = models.TextField(default="")

    class Meta:
        default_permissions = []
        permissions = [("acknowledge_gaps", "Can acknowledge a gap in a Kafka topic")]

    def __str__(self) -> str:
        if self.expected_offset is None or self.resumed_offset is None:
            return f"The topic {self.topic} was made again. Whatever {self.group} had not read of the old one is gone."
        place = f"{self.topic}, partition {self.partition}"
        if self.cause == self.Cause.TRUNCATED:
            return (
                f"The log of {place}, was cut back or replaced after {self.group} had reached offset "
                f"{self.expected_offset}. Whatever lay beyond that is gone."
            )
        return (
            f"Offsets {self.expected_offset} to {self.resumed_offset - 1} of {place}, were deleted before "
            f"{self.group} read them: {self.resumed_offset - self.expected_offset:,} of its messages at most."
        )
