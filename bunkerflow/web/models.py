from django.conf import settings
from django.db import models


class Scope(models.TextChoices):
    INGEST = "ingest", "ingest: push records and files"
    READ = "read", "read: trades, events and dead letters"
    OPERATE = "operate", "operate: replay and discard dead letters, change aliases"
    ORDERS = "orders", "orders: workflows and stock"
    REGIONS = "regions", "regions: exchange stock, as the peer region that it is bound to"


class ApiKey(models.Model):
    """A named key. The key itself is shown once, and kept nowhere."""

    name = models.CharField(max_length=64)
    prefix = models.TextField(unique=True, help_text="How the key begins. It finds this row, and is no secret.")
    digest = models.TextField(help_text="SHA-256, which is enough for a key that is random and long.")
    scopes = models.JSONField()
    sources = models.JSONField(default=list, blank=True, help_text="Empty for every source.")
    rate = models.PositiveIntegerField(null=True, blank=True, help_text="Requests a minute.")
    rate_used_until = models.DateTimeField(null=True, help_text="When the whole rate will be free again.")
    created_by = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, help_text="To within a minute.")
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API key"
        default_permissions = ["view", "add", "change"]
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=models.Q(revoked_at=None), name="live_key_name_unique")
        ]

    def __str__(self) -> str:
        return self.name


class FormReply(models.Model):
    """The reply to a form of the console, kept a while for `repeated_forms`."""

    digest = models.TextField(primary_key=True)
    sealed = models.BinaryField()
    sent_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"reply at {self.sent_at}"


class Identity(models.Model):
    """Who a user is at the provider of single sign-on."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
