"""Imports, and the revisions that operators have made."""

from django.db import models

from bunkerflow.database.fields import KeyField


class Import(models.Model):
    """A file, a pull run or a bulk repair: what can be undone as a whole. Its counts commit with its batches."""

    class Kind(models.TextChoices):
        FILE = "file"
        PULL = "pull"
        REPAIR = "repair"

    kind = KeyField(choices=Kind)
    source = KeyField(help_text="Blank if a repair mixed several.")
    name = models.TextField()
    sha256 = KeyField(default="")
    started_by = models.TextField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, help_text="Empty while it runs, and if it was cut short.")
    made = models.PositiveBigIntegerField(default=0)
    amended = models.PositiveBigIntegerField(default=0)
    cancelled = models.PositiveBigIntegerField(default=0)
    duplicate = models.PositiveBigIntegerField(default=0)
    rejected = models.PositiveBigIntegerField(default=0)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.TextField(default="")

    class Meta:
        default_permissions = ["view"]
        permissions = [("correct_trades", "Can correct and cancel trades"), ("undo_imports", "Can undo an import")]

    def __str__(self) -> str:
        return f"import {self.pk}"

    @property
    def state(self) -> str:
        return "undone" if self.undone_at else "finished" if self.finished_at else "unfinished"


class ImportedLetter(models.Model):
    """A dead letter that a file or a pull run has opened, or that a bulk repair has resolved."""

    import_id = models.BigIntegerField(db_index=True)
    fingerprint = KeyField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"letter {self.fingerprint} of import {self.import_id}"


class Intervention(models.Model):
    """Marks a revision as an operator's: a correction, or the undoing of an import."""

    pk = models.CompositePrimaryKey("record_id", "source", "revision")
    record_id = KeyField()
    source = KeyField()
    revision = models.PositiveIntegerField()
    restores = models.PositiveIntegerField(null=True, help_text="For an undo, the revision that it returns to, or 0.")
    overrules = models.BinaryField(help_text="The digests of the source's records that it stands against, joined.")
    act_id = models.BigIntegerField(help_text="The entry of the audit log that says who and why.")

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"intervention in {self.source}:{self.record_id} revision {self.revision}"
