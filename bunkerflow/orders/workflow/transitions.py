"""The only place where a workflow's state changes, so that no state is ever without its event."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import uuid5

from django.db import transaction
from django.utils import timezone

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import outbox, relay
from bunkerflow.orders.errors import Conflict
from bunkerflow.orders.models import Event, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import json_values, topics


class IllegalStep(Conflict):
    def __init__(self, current: str, target: str) -> None:
        message = f"A workflow that is {current} cannot become {target}."
        super().__init__("illegal_transition", message, [Problem("status", "illegal_transition", message)])


def require(workflow: Workflow, target: Status) -> list[Status]:
    """The way to the target. Raises `IllegalStep` if there is none."""
    if path := states.path(workflow.status, target):
        return path
    raise IllegalStep(workflow.status, target)


def begin(workflow: Workflow) -> None:
    _publish(workflow, [_enter(workflow, Status.CREATED, {})])


def move(workflow: Workflow, target: Status, **facts: Any) -> None:
    """Moves a workflow to the target. Hold its lock, so that its outbox entries are in the order of its versions.

    A state passed through is a version and an event of its own. The facts go into the target's event.
    """
    path = require(workflow, target)
    _publish(workflow, [_enter(workflow, status, facts if status == target else {}) for status in path])


def send(events: Sequence[Event]) -> int:
    """Puts the events in the outbox, in the caller's transaction, and returns their entry's id."""
    entry = outbox.enqueue(topics.DESTINATION, [bytes(event.body) for event in events])
    transaction.on_commit(partial(relay.deliver_now, topics.DESTINATION, id__in=[entry.pk]))
    return entry.pk


def _enter(workflow: Workflow, status: Status, facts: dict[str, Any]) -> Event:
    previous = str(workflow.status) if workflow.version else None
    workflow.status = status.value
    workflow.version += 1
    workflow.updated_at = timezone.now() if previous else workflow.created_at
    event = Event(
        id=str(uuid5(workflow.id, str(workflow.version))),
        workflow=workflow,
        version=workflow.version,
        type="ResourceReserved.v1" if status == Status.RESERVED else f"Workflow{status}.v1",
        status=status.value,
        occurred_at=workflow.updated_at,
    )
    message = {
        "eventId": event.id,
        "eventType": event.type,
        "workflowId": str(workflow.id),
        "correlationId": workflow.correlation_id,
        "version": event.version,
        "status": event.status,
        "previousStatus": previous,
        "occurredAtUtc": event.occurred_at.isoformat(),
        **facts,
    }
    event.body, event.digest = jsontext.dumps(message), json_values.digest(message)
    return event


def _publish(workflow: Workflow, events: list[Event]) -> None:
    workflow.save(update_fields=["status", "version", "updated_at"])
    entry_id = send(events)
    for event in events:
        event.outbox_entry_id = entry_id
    Event.objects.bulk_create(events)
