from django.db import models

from bunkerflow.database.fields import KeyField


class PullCursor(models.Model):
    """How far a source has been read. Every row up to here is stored."""

    source = KeyField(primary_key=True)
    feed = KeyField(help_text="A digest of what was asked for. The cursor says nothing about any other feed.")
    value = models.TextField(blank=True, help_text="A whole number, or a time in ISO 8601.")
    read_once = models.TextField(
        blank=True, default="", help_text="How far a run got while rows were moving. A second run must confirm it."
    )
    notation = models.CharField(max_length=20, default="utc", help_text="How the source writes such a value.")
    trail = models.JSONField(default=list, help_text="A counter's recent values, each after the time when it was read.")
    read_all_at = models.DateTimeField(null=True, help_text="When a run last read everything. Blank if one is due.")

    def __str__(self) -> str:
        return f"{self.source} at {self.value}"


class PulledRow(models.Model):
    """An id that a source has given in a pull of everything."""

    pk = models.CompositePrimaryKey("source", "record_id")
    source = KeyField()
    record_id = KeyField()
    missing_since = models.DateTimeField(null=True, help_text="When a run reported that the source no longer has it.")

    def __str__(self) -> str:
        return f"{self.source}:{self.record_id}"


class PullRun(models.Model):
    """One pull of one source. Its counts commit with the records that they count."""

    class Outcome(models.TextChoices):
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        INTERRUPTED = "interrupted"

    source = KeyField()
    started_by = models.TextField()
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.RUNNING)
    message = models.TextField(blank=True, help_text="Why it failed, or why it left the cursor where it was.")
    since = models.TextField(blank=True, help_text="Where it asked the source to start. Blank for everything.")
    pages = models.PositiveIntegerField(default=0)
    accepted = models.PositiveBigIntegerField(default=0)
    duplicate = models.PositiveBigIntegerField(default=0)
    rejected = models.PositiveBigIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, help_text="The source asked not to be called before this.")

    class Meta:
        indexes = [models.Index(fields=["source", "started_at"], name="pull_run_by_source")]

    def __str__(self) -> str:
        return f"pull {self.pk} of {self.source}"
