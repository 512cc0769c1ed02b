"""A workflow as the API shows it."""

from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Prefetch, QuerySet

from bunkerflow.orders.models import Event, Projection, Step, Workflow
from bunkerflow.orders.stock import inventory


def with_details() -> QuerySet[Workflow]:
    events = Prefetch("events", Event.objects.defer("body"))
    return Workflow.objects.select_related("reservation", "projection").prefetch_related("steps", events)


def current(workflow_id: UUID) -> dict[str, Any]:
    return to_json(with_details().get(id=workflow_id))


def to_json(workflow: Workflow) -> dict[str, Any]:
    reservation = getattr(workflow, "reservation", None)
    projection = getattr(workflow, "projection", Projection())
    steps = workflow.steps.all()
    bookings = [step.reference for step in steps if step.name == Step.Name.DISPATCH and step.reference]
    # Events are read after the workflow, which may have moved on by then.
    events = [event for event in workflow.events.all() if event.version <= workflow.version]
    return {
        "id": workflow.id,
        "correlationId": workflow.correlation_id,
        "status": workflow.status,
        "version": workflow.version,
        "payload": msgspec.Raw(bytes(workflow.payload_json)),
        "createdAt": workflow.created_at.isoformat(),
        "updatedAt": workflow.updated_at.isoformat(),
        "trackingNumber": bookings[-1] if bookings else None,
        "reservations": [inventory.facts(reservation) | {"status": reservation.state}] if reservation else [],
        "steps": [_step(step) for step in steps],
        "events": [_event(event) for event in events],
        "projection": {"eventCount": projection.event_count, "lastEventType": projection.last_event_type or None},
    }


def _step(step: Step) -> dict[str, Any]:
    return {
        "name": step.name,
        "status": step.state,
        "attemptCount": step.attempts,
        "reference": step.reference or None,
        "error": step.error or None,
        "updatedAt": step.updated_at.isoformat(),
    }


def _event(event: Event) -> dict[str, Any]:
    return {
        "eventId": event.id,
        "eventType": event.type,
        "version": event.version,
        "occurredAtUtc": event.occurred_at.isoformat(),
    }
