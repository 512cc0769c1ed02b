"""A whole order in one request: reserve, dispatch, pay. `runner` takes it from the dispatch on."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction

from bunkerflow.contract.problems import Problem
from bunkerflow.orders.carrier import client
from bunkerflow.orders.errors import Compensated, Conflict, OrderError
from bunkerflow.orders.models import Step, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.stock import inventory
from bunkerflow.orders.workflow import lifecycle, runner, steps, transitions


@dataclass(frozen=True)
class Request:
    """What a saga is asked to do."""

    resource_id: str
    quantity: Decimal
    destination: str
    amount: Decimal
    simulate_payment_failure: bool = False
    trade: dict[str, Any] | None = None

    def to_payload(self) -> dict[str, Any]:
        return {
            "resourceId": self.resource_id,
            "quantity": self.quantity,
            "destinationAddress": self.destination,
            "amount": self.amount,
            "simulatePaymentFailure": self.simulate_payment_failure,
        } | ({} if self.trade is None else {"trade": self.trade})


def run(key: str, order: Request, mode: str = "") -> UUID:
    """Runs the key's saga to its end, and returns only if it is Completed. A repeat gets the same answer."""
    workflow = start(key, order, mode)
    runner.run(workflow.id)
    workflow.refresh_from_db()
    if workflow.status != Status.COMPLETED:
        error = _why_not(workflow)
        error.workflow_id = workflow.id
        raise error
    return workflow.id


@transaction.atomic
def start(key: str, order: Request, mode: str = "") -> Workflow:
    """Creates the saga and reserves its stock. It has then ended, or has an open step that the sweep will find."""
    workflow, is_new = lifecycle.create(key, order.to_payload(), is_saga=True)
    if not is_new:
        return workflow
    try:
        lifecycle.take_stock(workflow, order.resource_id, order.quantity)
    except inventory.InsufficientStock as refusal:
        workflow.steps.create(name=Step.Name.RESERVE, state=Step.State.REFUSED, error=str(refusal))
        lifecycle.finish(workflow, Status.FAILED)
    else:
        client.refuse_unless_callable()
        transitions.move(workflow, Status.PROCESSING, destinationAddress=order.destination)
        steps.plan_dispatch(workflow, order.destination, mode)
    return workflow


def _why_not(workflow: Workflow) -> OrderError:
    if workflow.status in states.UNFINISHED:
        return runner.Unfinished(workflow)
    failed = workflow.steps.filter(state__in=[Step.State.REFUSED, Step.State.FAILED]).first()
    if failed and failed.name == Step.Name.RESERVE:
        return inventory.InsufficientStock(failed.error)
    if failed and workflow.status == Status.COMPENSATED:
        code = "payment_failed" if failed.name == Step.Name.PAY else "dispatch_failed"
        message = f"{failed.error} Workflow {workflow.id} is Compensated: its finished steps were undone."
        return Compensated("compensated", message, [Problem("", code, failed.error)])
    return Conflict("saga_stopped", f"Workflow {workflow.id} was ended from outside, and is {workflow.status}.")
