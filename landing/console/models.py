from django.db import models

from bunkerflow.messaging.models import DeadLetter


class KeptEdit(models.Model):
    """An edit that made a record sound, which then met a conflict. The letter's next replay starts from it."""

    letter = models.OneToOneField(DeadLetter, models.CASCADE, primary_key=True, related_name="+")
    edit = models.BinaryField()

    class Meta:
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
