"""Messages that commit with the change they announce."""

from django.db.models import QuerySet

from bunkerflow import tracing
from bunkerflow.database import prepared
from bunkerflow.messaging import packing
from bunkerflow.messaging.models import OutboxEntry


def enqueue(
    destination: str,
    messages: packing.Messages,
    *,
    batch_id: int | None = None,
    is_resend: bool = False,
    traces: list[tracing.Place] | None = None,
) -> OutboxEntry:
    """Stores messages for the relay to send. Call this inside the transaction that makes the change."""
    entry = OutboxEntry(
        destination=destination,
        batch_id=batch_id,
        messages=packing.pack(messages),
        message_count=len(messages),
        is_resend=is_resend,
        traces=traces or ([tracing.here()] if tracing.here() else None),
    )
    return prepared.create(entry)


def waiting(destination: str) -> QuerySet[OutboxEntry]:
    """Returns the unpublished entries, oldest first.

    They are chosen by state, never by a cursor on the id: a lower id may commit after a higher one.
    """
    return OutboxEntry.objects.filter(destination=destination, published_at=None).order_by("id")
