"""Creating a workflow, reserving its stock and ending it. None of this calls the carrier."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import quote
from bunkerflow.database import clock
from bunkerflow.orders.errors import Conflict, NotFound
from bunkerflow.orders.models import PrunedWorkflow, Reservation, Step, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.regions import shares, standing
from bunkerflow.orders.stock import inventory
from bunkerflow.orders.workflow import failed_dispatches, json_values, steps, trades, transitions

_ACTIONS = {Status.COMPLETED: "complete", Status.FAILED: "fail", Status.CANCELLED: "cancel"}


class UnknownWorkflow(NotFound):
    def __init__(self, workflow_id: UUID | str) -> None:
        super().__init__(f"There is no workflow {quote(str(workflow_id))}.")


class Pruned(Exception):
    """The request repeats one whose workflow has been pruned since."""

    def __init__(self, remains: PrunedWorkflow) -> None:
        self.remains = remains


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
    # Looked for after the insert, which has waited for any prune of this key to commit.
    remains = PrunedWorkflow.objects.filter(correlation_id=key).first() if is_new else None
    first = remains or workflow
    if (first.payload_digest, first.is_saga) != (digest, is_saga):
        message = f"The key {quote(key)} created workflow {first.id} from another request. Use a new key."
        raise Conflict("idempotency_conflict", message)
    if remains:
        raise Pruned(remains)
    if is_new:
        transitions.begin(workflow)
    return workflow, is_new


def reserve(workflow_id: UUID, resource_id: str, quantity: Decimal, expires_in_seconds: int | None = None) -> None:
    """Sets stock aside. In a region whose share is short, it asks the peers for the rest."""
    seconds = expires_in_seconds or settings.BUNKERFLOW_RESERVATION_SECONDS

    def attempt() -> None:
        with locked(workflow_id) as workflow:
            take_stock(workflow, resource_id, quantity, clock.now() + timedelta(seconds=seconds) if seconds else None)

    shares.spend(resource_id, quantity, attempt)


def end(workflow_id: UUID, ending: Status, by: str) -> None:
    """Completes, fails or cancels at a caller's word."""
    with locked(workflow_id) as workflow:
        before = workflow.status
        transitions.require(workflow, ending)
        if ending == Status.COMPLETED:
            refuse_saga(workflow)
            _require_deliverable(workflow)
        trail.record(
            by, _ACTIONS[ending], f"workflow {workflow.id}", before={"status": before}, after={"status": ending}
        )
        finish(workflow, ending)


def call_off(workflow_id: UUID, by: str) -> Status:
    """Cancels the workflow or, in a state that cannot be cancelled, fails it. Returns which."""
    with locked(workflow_id) as workflow:
        ending = Status.CANCELLED if states.path(workflow.status, Status.CANCELLED) else Status.FAILED
        end(workflow_id, ending, by)
        return ending


def take_stock(workflow: Workflow, resource_id: str, quantity: Decimal, expires_at: datetime | None = None) -> None:
    """Reserves stock for a locked workflow. Changes nothing if it raises."""
    transitions.require(workflow, Status.RESERVED)
    trades.require_match(workflow, resource_id)
    reservation = inventory.hold(workflow, resource_id, quantity, expires_at)
    transitions.move(workflow, Status.RESERVED, **inventory.facts(reservation))
    workflow.steps.create(name=Step.Name.RESERVE, state=Step.State.DONE)


def finish(workflow: Workflow, ending: Status) -> None:
    """Ends a locked workflow and settles its stock. Every ending comes through here, so none can leak."""
    standing.current()  # a restore must be noticed before the first change to stock, to tell that from the backup's
    completes = ending == Status.COMPLETED
    reservation = inventory.settle(workflow, Reservation.State.CONSUMED if completes else Reservation.State.RELEASED)
    steps.abandon_pending(workflow)
    if reservation and not completes:
        steps.note_release(workflow)
        steps.plan_undos(workflow)
    transitions.move(workflow, ending, **inventory.facts(reservation))
    if completes:
        trades.hand_over(workflow)
    failed_dispatches.resolve(workflow.id, f"The workflow is {ending}.")


def refuse_saga(workflow: Workflow) -> None:
    if workflow.is_saga:
        message = f"This workflow is a saga, and is {workflow.status}. It can only be failed or cancelled from outside."
        raise Conflict("saga_running", message)


def _require_deliverable(workflow: Workflow) -> None:
    """Refuses to complete without a barge. A booking that went unanswered may exist, and is the caller's to judge."""
    booking = steps.last_dispatch(workflow)
    if booking and booking.state in (Step.State.REFUSED, Step.State.PENDING):
        why = booking.error if booking.state == Step.State.REFUSED else "The carrier has not answered yet."
        message = f"This workflow is {workflow.status} without a barge, so it cannot become Completed. {why}"
        raise Conflict("not_booked", message)
    trades.require_match(workflow, workflow.reservation.resource_id)
