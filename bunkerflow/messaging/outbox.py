"""Messages that commit with the change they announce."""

from django.db.models import QuerySet

from bunkerflow import tracing
from bunkerflow.database import blobs
from bunkerflow.messaging.models import OutboxEntry


def enqueue(
    destination: str,
    bodies: list[bytes],
    *,
    batch_id: int | None = None,
    is_resend: bool = False,
    traces: list[tracing.Place] | None = None,
) -> OutboxEntry:
    """Stores messages for the relay to send. Call this inside the transaction that makes the change."""
    return OutboxEntry.objects.create(
        destination=destination,
        batch_id=batch_id,
        messages=blobs.pack(bodies),
        message_count=len(bodies),
        is_resend=is_resend,
        traces=traces or ([tracing.here()] if tracing.here() else None),
    )


def waiting(destination: str) -> QuerySet[OutboxEntry]:
    """Returns the unpublished entries, oldest first.

    They are chosen by state, never by a cursor on the id: a lower id may commit after a higher one.
    """
    return OutboxEntry.objects.filter(destination=destination, published_at=None).order_by("id")
