"""A workflow as the API shows it."""

from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Prefetch, QuerySet

from bunkerflow.orders.models import Event, Projection, PrunedWorkflow, Reservation, Step, Workflow
from bunkerflow.orders.stock import inventory
from bunkerflow.orders.workflow.steps import tracking_number


def with_details() -> QuerySet[Workflow]:
    events = Prefetch("events", Event.objects.defer("body"))
    return Workflow.objects.select_related("reservation", "projection").prefetch_related("steps", events)


def current(workflow_id: UUID) -> dict[str, Any]:
    return to_json(with_details().get(id=workflow_id))


def to_json(workflow: Workflow) -> dict[str, Any]:
    reservation = getattr(workflow, "reservation", None)
    projection = getattr(workflow, "projection", Projection())
    steps = workflow.steps.all()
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
        "trackingNumber": tracking_number(workflow) or None,
        "reservations": [_reservation(reservation)] if reservation else [],
        "steps": [_step(step) for step in steps],
        "events": [_event(event) for event in events],
        "projection": {"eventCount": projection.event_count, "lastEventType": projection.last_event_type or None},
    }


def of_pruned(remains: PrunedWorkflow, payload: Any) -> dict[str, Any]:
    """A pruned workflow, without its history. The payload is the repeated request's, which is equal to the first."""
    return {
        "id": remains.id,
        "correlationId": remains.correlation_id,
        "status": remains.status,
        "version": remains.version,
        "payload": payload,
        "createdAt": remains.created_at.isoformat(),
        "updatedAt": remains.updated_at.isoformat(),
        "trackingNumber": remains.tracking_number or None,
        "reservations": [],
        "steps": [],
        "events": [],
        "projection": {"eventCount": remains.version, "lastEventType": f"Workflow{remains.status}.v1"},
    }


def _reservation(reservation: Reservation) -> dict[str, Any]:
    expiry = {"expiresAt": reservation.expires_at.isoformat()} if reservation.expires_at else {}
    return inventory.facts(reservation) | {"status": reservation.state} | expiry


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
