"""A whole order in one request: reserve, dispatch, pay. `runner` takes it from the dispatch on."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction

from bunkerflow.contract.problems import Problem
from bunkerflow.orders import carrier, runner, states, steps, stock, transitions, workflows
from bunkerflow.orders.models import Step, Workflow
from bunkerflow.orders.states import Status
from bunkerflow.web.envelope import ApiError


@dataclass(frozen=True)
class Order:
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


def run(key: str, order: Order, mode: str = "") -> UUID:
    """Returns only if the workflow is Completed. The answer is read from what is stored, so a repeat gets the same."""
    workflow = start(key, order, mode)
    runner.run(workflow.id)
    workflow.refresh_from_db()
    if workflow.status != Status.COMPLETED:
        error = _why_not(workflow)
        error.headers["Location"] = f"/api/v1/workflows/{workflow.id}"
        raise error
    return workflow.id


@transaction.atomic
def start(key: str, order: Order, mode: str = "") -> Workflow:
    """From this commit on, the saga has ended or has an open step, which the sweep will find."""
    workflow, is_new = workflows.create(key, order.to_payload(), is_saga=True)
    if not is_new:
        return workflow
    try:
        workflows.take_stock(workflow, order.resource_id, order.quantity)
    except stock.InsufficientStock as refusal:
        workflow.steps.create(name=Step.Name.RESERVE, state=Step.State.REFUSED, error=str(refusal))
        workflows.finish(workflow, Status.FAILED)
    else:
        carrier.refuse_unless_callable()
        transitions.move(workflow, Status.PROCESSING, destinationAddress=order.destination)
        steps.plan_dispatch(workflow, order.destination, mode)
    return workflow


def _why_not(workflow: Workflow) -> ApiError:
    if workflow.status in states.UNFINISHED:
        return runner.Unfinished(workflow)
    failed = workflow.steps.filter(state__in=[Step.State.REFUSED, Step.State.FAILED]).first()
    if failed and failed.name == Step.Name.RESERVE:
        return stock.InsufficientStock(failed.error)
    if failed and workflow.status == Status.COMPENSATED:
        code = "payment_failed" if failed.name == Step.Name.PAY else "dispatch_failed"
        message = f"{failed.error} Workflow {workflow.id} is Compensated: its finished steps were undone."
        return ApiError(422, "compensated", message, [Problem("", code, failed.error)])
    return ApiError(409, "saga_stopped", f"Workflow {workflow.id} was ended from outside, and is {workflow.status}.")
