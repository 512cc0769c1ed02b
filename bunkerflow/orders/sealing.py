"""The steps of orders as leaves of the audit log."""

from django.db.models import QuerySet, Value

from bunkerflow.audit.kinds import Kind
from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import iso
from bunkerflow.orders.models import Event


def _leaf(event: Event) -> bytes:
    """Returns a step's leaf. Signed logs rest on its form: never change it."""
    return jsontext.dumps(
        {
            "kind": "orderStep",
            "eventId": event.id,
            "workflowId": str(event.workflow_id),
            "version": event.version,
            "eventType": event.type,
            "status": event.status,
            "occurredAtUtc": iso(event.occurred_at),
            "message": str(event.body, "utf-8"),
        }
    )


def _leaves(events: QuerySet[Event]) -> list[bytes]:
    return [_leaf(event) for event in events.defer("sealed_at").order_by("occurred_at", "version")]


STEPS = Kind(
    "orderStep",
    Event,
    _leaves,
    backlog=Event,
    waiting_since="occurred_at",
    size=Value(1),
    size_per_transaction=2_000,
    read_at_a_time=2_000,
)
