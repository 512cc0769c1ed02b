from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from bunkerflow.contract.events import Channel, Event, EventType
from bunkerflow.contract.fields import DIGITS, FIELDS, Kind, Payload
from bunkerflow.database.fields import KeyField


class Landing(models.Model):
    """The events that landed in one transaction, and when each follower took them."""

    landed_at = models.DateTimeField(default=timezone.now)
    event_count = models.PositiveIntegerField()
    written_at = models.DateTimeField(null=True)
    matched_at = models.DateTimeField(null=True)
    sealed_at = models.DateTimeField(null=True)
    listed_at = models.DateTimeField(null=True, help_text="Gives its place among the changes.")

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=Q(written_at=None), name="landing_unwritten"),
            models.Index(fields=["id"], condition=Q(matched_at=None), name="landing_unmatched"),
            models.Index(fields=["id"], condition=Q(sealed_at=None), name="landing_unsealed"),
            models.Index(fields=["id"], condition=Q(listed_at=None), name="landing_unlisted"),
            models.Index(fields=["listed_at", "id"], condition=Q(listed_at__isnull=False), name="landing_in_order"),
        ]

    def __str__(self) -> str:
        return f"{self.event_count} events landed at {self.landed_at}"

    @classmethod
    def unwritten(cls) -> models.QuerySet["Landing"]:
        """Chosen by state, never by a cursor on the id: a lower id may commit after a higher one."""
        return cls.objects.filter(written_at=None).order_by("id")


class LandedEvent(models.Model):
    """One event, flat. Its primary key is also the receipt that makes a redelivery harmless.

    Rows are never updated, so revisions may land in any order. It has a column for each field of `Payload`, and a
    cancellation's are null.
    """

    event_id = models.UUIDField(primary_key=True)
    event_type = KeyField()
    schema_version = models.PositiveSmallIntegerField()
    source_system = KeyField()
    source_record_id = KeyField()
    revision = models.PositiveIntegerField()
    channel = KeyField()
    occurred_at_utc = models.DateTimeField()
    ingested_at_utc = models.DateTimeField()
    # A checked foreign key would add a lookup to every row of a bulk insert.
    landing = models.ForeignKey(Landing, models.DO_NOTHING, db_constraint=False, related_name="events")

    class Meta:
        indexes = [
            models.Index(fields=["-occurred_at_utc", "event_id"], name="event_newest_first"),
            # Only later revisions can supersede one, and most trades never have any.
            models.Index(
                fields=["source_record_id", "source_system", "revision"],
                condition=Q(revision__gt=1),
                name="event_later_revisions",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.source_system}:{self.source_record_id} revision {self.revision}"

    if TYPE_CHECKING:

        def __getattr__(self, payload_column: str) -> Any: ...

    @staticmethod
    def is_written() -> Q:
        """Whatever is not waiting for the lake, so also an event whose landing has been lost."""
        return ~Q(landing_id__in=Landing.unwritten().values("id"))

    def to_event(self) -> Event:
        cancelled = self.event_type == EventType.CANCELLED
        return Event(
            str(self.event_id),
            EventType(self.event_type),
            self.schema_version,
            self.source_system,
            self.source_record_id,
            self.revision,
            Channel(self.channel),
            self.occurred_at_utc,
            self.ingested_at_utc,
            None if cancelled else Payload(*(getattr(self, name) for name in Payload.__struct_fields__)),
        )


def _column(kind: Kind) -> "models.Field[Any, Any]":
    if kind in DIGITS:
        return models.DecimalField(max_digits=DIGITS[kind][0], decimal_places=DIGITS[kind][1], null=True)
    if kind is Kind.TIME:
        return models.DateTimeField(null=True)
    return models.DateField(null=True) if kind is Kind.DATE else KeyField(null=True)


for _field in FIELDS:
    _column(_field.kind).contribute_to_class(LandedEvent, _field.column)


class LakeDate(models.Model):
    """How far one date of the lake has been written: its last part, and the rows of it that count."""

    date = models.DateField(primary_key=True)
    part = models.PositiveIntegerField(default=0)
    rows = models.PositiveIntegerField(default=0)
    needs_rewrite = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.date}: part {self.part}, {self.rows} rows"


class LakeTie(models.Model):
    """The one row by which this database knows its lake. `landing.lake.tie` explains it."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    marker = models.TextField(default="", help_text="The lake's file that holds the token.")
    token = KeyField(default="")
    previous_token = KeyField(default="", help_text="What the lake has if the writer died before giving it `token`.")
    disputed_file = models.TextField(default="", help_text="The file because of which writing has stopped.")

    def __str__(self) -> str:
        return f"Stopped by {self.disputed_file}" if self.disputed_file else "Tied"

    @classmethod
    def get(cls) -> "LakeTie":
        return cls.objects.first() or cls()


class LetterStub(models.Model):
    """Shows that a dead letter was made, so that its deletion is noticed. It is pruned with its letter."""

    fingerprint = KeyField(primary_key=True)
    source = KeyField()
    record_id = KeyField()
    channel = KeyField()
    origin = models.TextField()
    code = KeyField()

    def __str__(self) -> str:
        return f"{self.source}:{self.record_id} from {self.origin} ({self.code})"


class Reconciliation(models.Model):
    """The result of comparing the stores, on every date or on those that the schedule chose."""

    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(default=timezone.now)
    accepted = models.PositiveBigIntegerField(help_text="The revisions that were checked.")
    discrepancies = models.PositiveBigIntegerField()
    kafka_gaps = models.PositiveBigIntegerField(default=0, help_text="The discrepancies that are gaps in Kafka.")
    next_slice_from = models.DateField(null=True, help_text="Blank if the next slice begins a round.")
    examples = models.JSONField(help_text="The first discrepancies, a sentence each.")

    def __str__(self) -> str:
        return f"{self.discrepancies} discrepancies at {self.finished_at}"

    @classmethod
    def last(cls) -> "Reconciliation | None":
        return cls.objects.order_by("id").last()
