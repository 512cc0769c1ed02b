from django.db import models

from bunkerflow.database.fields import KeyField


class ClosedFile(models.Model):
    """A file of a closed month's pack. The close itself is an act, whose hash of the manifest vouches for these."""

    month = KeyField()
    name = KeyField()
    content = models.BinaryField(help_text="Compressed with Zstandard.")

    class Meta:
        verbose_name = "close"
        default_permissions = ["view"]
        permissions = [("close_month", "Can close a month")]
        constraints = [models.UniqueConstraint(fields=["month", "name"], name="one_closed_file")]

    def __str__(self) -> str:
        return f"{self.name} of {self.month}"
