from django.db import models

from bunkerflow.database.fields import KeyField


class Mapping(models.Model):
    """How a source's files with certain columns are read. A change makes a new row, so that old input stays legible."""

    source = KeyField(db_index=True)
    settings = models.TextField(help_text="Keys of the source's table, in TOML.")
    headers = models.JSONField(help_text="The names of the columns, for each kind of table in the file.")
    saved_by = models.TextField()
    saved_at = models.DateTimeField()
    retired_at = models.DateTimeField(null=True, help_text="When it was replaced or forgotten.")

    class Meta:
        default_permissions = ["view"]
        permissions = [("map_columns", "Can choose how a source's files are read")]

    def __str__(self) -> str:
        return f"mapping {self.pk}"
