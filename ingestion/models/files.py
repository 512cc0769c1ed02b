from django.db import models

from bunkerflow.database.fields import KeyField


class TakenFile(models.Model):
    """A file that has lately left a watched folder, in case its sender had only paused."""

    source = KeyField()
    name = models.BinaryField(help_text="Under which it arrived.")
    place = models.BinaryField(help_text="Its path within the folder now, in done or failed.")
    size = models.BigIntegerField()
    modified_ns = models.BigIntegerField()
    is_continuation = models.BooleanField(help_text="Whether it is the rest of the last file of its name.")
    taken_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"file {self.pk} of {self.source}"
