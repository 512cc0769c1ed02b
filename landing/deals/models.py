"""What operators have decided, which is kept for good, and what matching makes of it, which can be made again."""

from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec
from django.db import models
from django.db.models import Q
from django.utils import timezone

from bunkerflow.database.fields import KeyField
from landing.deals.matching.documents import Key
from landing.deals.schemas import BreakRecord, DealRecord

_DEAL = msgspec.json.Decoder(DealRecord)
_BREAK = msgspec.json.Decoder(BreakRecord, float_hook=Decimal)


class Decision(models.Model):
    """An operator's word that a document belongs with some others, or does not."""

    source = KeyField()
    record_id = KeyField()
    links = models.BooleanField()
    others = models.JSONField(help_text="The source and record id of each document that it is tied to or parted from.")
    reason = models.TextField()
    actor = models.TextField()
    decided_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [("decide_deal", "Can link and unlink documents, and withdraw decisions")]
        indexes = [models.Index(fields=["record_id", "source"], name="decision_by_document")]

    def __str__(self) -> str:
        return f"{self.source}:{self.record_id} {'linked' if self.links else 'unlinked'}"

    @property
    def key(self) -> Key:
        return self.source, self.record_id

    @property
    def other_keys(self) -> list[Key]:
        return [(source, record_id) for source, record_id in self.others]


class Acceptance(models.Model):
    """Closes a break for as long as it has these figures."""

    figures = KeyField(primary_key=True)
    reason = models.TextField()
    actor = models.TextField()
    accepted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.reason


class CounterpartyAlias(models.Model):
    """Another spelling of a counterparty's name. No alias leads to another."""

    key = KeyField(unique=True, help_text="The spelling as it is compared.")
    spelling = models.TextField()
    name = models.TextField()

    class Meta:
        default_permissions = ["view"]
        permissions = [("merge_counterparty", "Can merge the spellings of a counterparty")]
        verbose_name_plural = "counterparty aliases"

    def __str__(self) -> str:
        return f"{self.spelling} is {self.name}"


class Holding(models.Model):
    """Fuel that is one customer's and one supplier's: a whole deal, or a share of one that has several."""

    id = KeyField(primary_key=True)
    lane = KeyField()
    customer = KeyField(null=True, help_text="Blank without a sell side. Null, like the next three, on a shared deal.")
    customer_key = KeyField(null=True, help_text="The name as it is compared.")
    supplier = KeyField(null=True)
    supplier_key = KeyField(null=True)
    quantity_mt = models.DecimalField(max_digits=18, decimal_places=3)
    value_usd = models.DecimalField(max_digits=18, decimal_places=2)
    margin_usd = models.DecimalField(max_digits=18, decimal_places=2, null=True)

    class Meta:
        abstract = True


class Deal(Holding):
    """`record` is the whole deal. The other columns repeat what lists filter by and totals add up."""

    content = models.TextField()
    vessel_imo = KeyField()
    port = KeyField()
    product = KeyField()
    stage = KeyField()
    date = models.DateField()

    class Meta:
        default_permissions = ["view"]
        indexes = [
            models.Index(fields=["-date", "id"], name="deal_newest_first"),
            models.Index(fields=["lane"], name="deal_by_lane"),
        ]

    def __str__(self) -> str:
        return f"{self.product} for {self.vessel_imo} at {self.port} on {self.date}"

    @cached_property
    def record(self) -> DealRecord:
        return _DEAL.decode(self.content)


def _deal(related_name: str, **options: Any) -> Any:
    """A checked foreign key would add a lookup to every row of a bulk insert, and a plain one a second index."""
    return models.ForeignKey(Deal, models.DO_NOTHING, related_name, db_constraint=False, db_index=False, **options)


class Share(Holding):
    """A part of a deal that has several customers or suppliers. Its shares add up to it exactly."""

    deal = _deal("shares")

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["deal"], name="share_by_deal"),
            models.Index(fields=["lane"], name="share_by_lane"),
        ]

    def __str__(self) -> str:
        return f"{self.quantity_mt} t from {self.supplier} to {self.customer}"


class Placement(models.Model):
    """The deal that a document is in, unless the deal has its id. An unmatched document has a break instead."""

    id = KeyField(primary_key=True, help_text="The document's.")
    lane = KeyField(help_text="The deal's.")
    deal = _deal("placements")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["lane"], name="placement_by_lane")]

    def __str__(self) -> str:
        return f"{self.id} in {self.deal_id}"


class Break(models.Model):
    """A disagreement, or one that falls due on a later day. One without a deal is an unmatched document's."""

    id = KeyField(primary_key=True)
    lane = KeyField()
    content = models.TextField()
    figures = KeyField(help_text="A digest of its id and of what an operator accepts.")
    code = KeyField()
    deal = _deal("breaks", null=True)
    usd_at_stake = models.DecimalField(max_digits=18, decimal_places=2)
    due_on = models.DateField(null=True)

    class Meta:
        default_permissions = ["view"]
        permissions = [("accept_break", "Can accept breaks")]
        indexes = [
            models.Index(fields=["-usd_at_stake", "id"], name="break_largest_first"),
            models.Index(fields=["deal"], name="break_by_deal"),
            models.Index(fields=["lane"], name="break_by_lane"),
        ]

    def __str__(self) -> str:
        return f"{self.code} {self.id}"

    @cached_property
    def record(self) -> BreakRecord:
        return _BREAK.decode(self.content)


class FiledDocument(models.Model):
    """A trade's latest revision as matching reads it, filed by lane. A cancelled trade has neither lane nor content."""

    id = KeyField(primary_key=True)
    revision = models.PositiveIntegerField()
    lane = KeyField(null=True)
    reference = KeyField(null=True, help_text="An order's, as it is compared.")
    content = models.BinaryField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["lane"], name="document_by_lane"),
            models.Index(fields=["reference"], condition=Q(reference__isnull=False), name="order_by_reference"),
        ]

    def __str__(self) -> str:
        return f"{self.id} revision {self.revision}"


class StaleLane(models.Model):
    """A lane that must be matched again. Only the holder of the matcher's lease writes these."""

    lane = KeyField(primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.lane


class Notice(models.Model):
    """Tells the matcher, from any process, of a change that no landed event shows."""

    class About(models.TextChoices):
        DOCUMENT = "document"
        COUNTERPARTY = "counterparty"
        EVERYTHING = "everything"

    about = KeyField(choices=About)
    subject = KeyField(default="", help_text="The document's id, or the counterparty's name as it is compared.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.about} {self.subject}"


class StaleDate(models.Model):
    """A date whose deals have changed since their Parquet files were written. Null stands for every date."""

    date = models.DateField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.date)


class Basis(models.Model):
    """The one row that says by which configuration the documents are filed and matched."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    digest = KeyField()
    rules = models.TextField(default="", help_text="That configuration, as JSON.")
    checksum = models.BigIntegerField(default=0, help_text="Of all rows that the matcher has read and written.")
    acts_checksum = models.BigIntegerField(default=0, help_text="Of the decisions and aliases that it has heard of.")
    kept_until = models.DateTimeField(null=True, help_text="Renewed by each running matcher that has it.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
