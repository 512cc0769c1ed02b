from django.db import models

from bunkerflow.database.fields import KeyField


class AuditEntry(models.Model):
    """One action of a person or an API key. Entries are only ever added."""

    at = models.DateTimeField()
    actor = KeyField()
    action = KeyField()
    subject = KeyField(db_index=True)
    # JSON as text: PostgreSQL's own type refuses some of what a rejected record may hold.
    before = models.TextField()
    after = models.TextField()

    class Meta:
        verbose_name_plural = "audit entries"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"
