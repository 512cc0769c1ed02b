from django.db import models
from django.utils import timezone

from bunkerflow.database.fields import KeyField


class Region(models.Model):
    """The latest statement of a region, this one included, and how talking to it has gone."""

    name = KeyField(primary_key=True)
    public_key = models.TextField(default="", help_text="The first that was seen under this name, and no other.")
    statement = models.TextField(default="")
    signature = models.TextField(default="")
    challenge = models.TextField(default="", help_text="What it wants our messages to repeat.")
    answered = models.TextField(default="", help_text="The latest of our challenges that it has repeated.")
    heard_at = models.DateTimeField(null=True)
    error = models.TextField(default="", help_text="Why our last call to it failed.")

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return str(self.name)


class Standing(models.Model):
    """The one row that says who this region is, and whether it may sell. Whoever merges or signs holds its lock."""

    class Phase(models.TextChoices):
        IN_STEP = "InStep"
        # Just started. It sells, but signs nothing new before a peer has said what it knows.
        LISTENING = "Listening"
        # Restored from a backup. It sells nothing before every peer has said what it knows.
        CATCHING_UP = "CatchingUp"
        # Another installation runs under its name. It sells nothing before an operator says so.
        DISPLACED = "Displaced"

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.TextField()
    private_key = models.TextField()
    phase = models.TextField(choices=Phase, default=Phase.IN_STEP)
    generation = models.PositiveBigIntegerField(default=0, help_text="Raised after a restore, to displace any copy.")
    version = models.PositiveBigIntegerField(default=0, help_text="Of its latest statement.")
    challenge = models.TextField(help_text="A message that repeats it was written after this region last started.")
    has_called_peers = models.BooleanField(default=False, help_text="Since it last started.")
    origin = models.TextField(default="", help_text="Which database this row was written in.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"{self.name}: {self.phase}"
