"""Creating a workflow, reserving its stock and ending it. None of this calls the carrier."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import quote
from bunkerflow.orders.errors import Conflict, NotFound
from bunkerflow.orders.models import Reservation, Step, Workflow
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.stock import inventory
from bunkerflow.orders.workflow import failed_dispatches, hooks, json_values, steps, transitions

_ACTIONS = {Status.COMPLETED: "complete", Status.FAILED: "fail", Status.CANCELLED: "cancel"}


class UnknownWorkflow(NotFound):
    def __init__(self, workflow_id: UUID | str) -> None:
        super().__init__(f"There is no workflow {quote(str(workflow_id))}.")


@contextmanager
def locked(workflow_id: UUID) -> Iterator[Workflow]:
    """A transaction in which no one else can change the workflow."""
    with transaction.atomic():
        workflow = Workflow.objects.select_for_update().filter(id=workflow_id).first()
        if workflow is None:
            raise UnknownWorkflow(workflow_id)
        yield workflow


@transaction.atomic
def create(key: str, payload: Any, *, is_saga: bool = False) -> tuple[Workflow, bool]:
    """The key's workflow, and whether this call made it. Racing calls wait at the key's unique index."""
    digest = json_values.digest(payload)
    workflow, is_new = Workflow.objects.get_or_create(
        correlation_id=key,
        defaults={"payload_json": jsontext.dumps(payload), "payload_digest": digest, "is_saga": is_saga},
    )
    if is_new:
        transitions.begin(workflow)
    elif (workflow.payload_digest, workflow.is_saga) != (digest, is_saga):
        message = f"The key {quote(key)} created workflow {workflow.id} from another request. Use a new key."
        raise Conflict("idempotency_conflict", message)
    return workflow, is_new


def reserve(workflow_id: UUID, resource_id: str, quantity: Decimal) -> None:
    with locked(workflow_id) as workflow:
        take_stock(workflow, resource_id, quantity)


def end(workflow_id: UUID, ending: Status, by: str) -> None:
    """Completes, fails or cancels at a caller's word."""
    with locked(workflow_id) as workflow:
        before = workflow.status
        transitions.require(workflow, ending)
        if ending == Status.COMPLETED:
            refuse_saga(workflow)
        trail.record(
            by, _ACTIONS[ending], f"workflow {workflow.id}", before={"status": before}, after={"status": ending}
        )
        finish(workflow, ending)


def take_stock(workflow: Workflow, resource_id: str, quantity: Decimal) -> None:
    """Reserves stock for a locked workflow. Changes nothing if it raises."""
    transitions.require(workflow, Status.RESERVED)
    reservation = inventory.hold(workflow, resource_id, quantity)
    transitions.move(workflow, Status.RESERVED, **inventory.facts(reservation))
    workflow.steps.create(name=Step.Name.RESERVE, state=Step.State.DONE)


def finish(workflow: Workflow, ending: Status) -> None:
    """Ends a locked workflow and settles its stock. Every ending comes through here, so none can leak."""
    completes = ending == Status.COMPLETED
    reservation = inventory.settle(workflow, Reservation.State.CONSUMED if completes else Reservation.State.RELEASED)
    steps.abandon_pending(workflow)
    if reservation and not completes:
        steps.note_release(workflow)
        steps.plan_undos(workflow)
    transitions.move(workflow, ending, **inventory.facts(reservation))
    if completes:
        _hand_over_trade(workflow)
    failed_dispatches.resolve(workflow.id, f"The workflow is {ending}.")


def trade_of(payload: Any) -> dict[str, Any] | None:
    trade = payload.get("trade") if isinstance(payload, dict) else None
    return trade if isinstance(trade, dict) else None


def refuse_saga(workflow: Workflow) -> None:
    if workflow.is_saga:
        message = f"This workflow is a saga, and is {workflow.status}. It can only be failed or cancelled from outside."
        raise Conflict("saga_running", message)


def _hand_over_trade(workflow: Workflow) -> None:
    if (trade := trade_of(workflow.payload)) is not None:
        for accept in hooks.completed_trades:
            accept(str(workflow.id), trade)
