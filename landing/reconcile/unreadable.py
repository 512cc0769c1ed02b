"""Names the stored values that cannot be read, and clears those that nothing rests on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from uuid import UUID

from django.apps import apps
from django.utils import timezone

from bunkerflow.database import blobs, damage
from bunkerflow.database.damage import Damage, Model
from bunkerflow.messaging.models import DeadLetter, OutboxEntry
from ingestion.models import Batch, Receipt, Revision
from ingestion.values import versions
from landing.lake import aside
from landing.models import LakeDate, LandedEvent, Landing, Reconciliation
from landing.reconcile.findings import DATABASE, UNREADABLE, Finding

READERS: damage.Readers = {
    (Batch, "raw_records"): lambda blob: blob and blobs.load(blob),
    (OutboxEntry, "messages"): blobs.load,
    (Receipt, "marks"): blobs.load,
    (Revision, "version"): lambda text: versions.from_text(text.decode()),
}

UNCOMPARED = ("raw_records", "version", "arrived_at")
"""Columns without which a batch or a revision can still be compared."""

PER_EVENT: list[Model] = [Revision, LandedEvent]
"""Damage to an event's own rows shows in the comparison, so these long tables are scanned only after that."""


def scan_the_short() -> list[Damage]:
    return scan([DeadLetter, LakeDate, Reconciliation, *apps.get_app_config("orders").get_models()])


def scan_the_long() -> list[Damage]:
    """What grows with the events, as far as no comparison reads it."""
    return [*scan([Batch, Receipt, OutboxEntry, Landing]), *damage.scan([Revision], READERS, UNCOMPARED)]


def scan(tables: Sequence[Model]) -> list[Damage]:
    return list(damage.scan(tables, READERS))


def findings(found: Sequence[Damage]) -> Iterator[Finding]:
    for each in found:
        event_id = _event_id(each.key) if each.model is LandedEvent else None
        yield Finding(UNREADABLE, DATABASE, str(each), event_id)


def _event_id(key: str) -> str | None:
    with suppress(ValueError):
        return str(UUID(key))
    return None


def clear(found: Sequence[Damage]) -> list[str]:
    """Call it once every accepted event is in the query store. Returns where the bytes were set aside."""
    kept = []
    for each in found:
        row = damage.only(each.model._base_manager.all(), [each])
        is_sent = each.model is OutboxEntry and row.exclude(published_at=None).exists()
        if each.column in ("landed_at", "written_at", "published_at"):
            row.update(**{each.column: timezone.now()})
        elif each.column == "listed_at":
            row.update(listed_at=None)
        elif each.column == "raw_records" or is_sent or each.model in (Receipt, Reconciliation):
            kept.append(aside.keep(f"{each.model._meta.db_table}.{each.column}", each.value))
            if each.model is Batch:
                row.update(raw_records=b"")
            else:
                row.delete()
    return kept
