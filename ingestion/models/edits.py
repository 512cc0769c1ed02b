"""What operators have changed in records. The console's label names these tables and permissions."""

from django.db import models

from bunkerflow.database.fields import KeyField
from bunkerflow.messaging.models import DeadLetter


class KeptEdit(models.Model):
    """An edit that made a record sound, which then met a conflict. The letter's next replay starts from it."""

    letter = models.OneToOneField(DeadLetter, models.CASCADE, primary_key=True, related_name="+")
    edit = models.BinaryField()
    is_by_hand = models.BooleanField(default=True, help_text="Made for this one letter, not in bulk.")

    class Meta:
        app_label = "console"
        default_permissions = ()
        permissions = [
            ("replay_letters", "Can edit and replay dead letters"),
            ("discard_letters", "Can discard dead letters"),
            ("pull_sources", "Can pull a source now"),
            ("acknowledge_drift", "Can acknowledge a change in a source's fields"),
            ("upload_files", "Can upload a file of trades"),
        ]

    def __str__(self) -> str:
        return f"edit of dead letter {self.pk}"


class Correction(models.Model):
    """An edit of one letter that a trade's revision rests on."""

    record_id = KeyField()
    source = KeyField()
    revision = models.PositiveIntegerField()
    edit = models.BinaryField()

    class Meta:
        app_label = "console"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["record_id", "source"], name="one_correction_per_trade")]

    def __str__(self) -> str:
        return f"correction of {self.source}:{self.record_id}"
