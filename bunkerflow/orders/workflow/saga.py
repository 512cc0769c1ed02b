"""A whole order in one request: reserve, dispatch, pay. `runner` takes it from the dispatch on."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from bunkerflow.contract.problems import Problem
from bunkerflow.orders.carrier import client
from bunkerflow.orders.errors import Compensated, Conflict, OrderError
from bunkerflow.orders.models import PrunedWorkflow, Step, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.regions import shares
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
    try:
        workflow = _start_with_share(key, order, mode)
    except lifecycle.Pruned as pruned:
        if (remains := pruned.remains).status == Status.COMPLETED:
            raise
        raise _naming(remains.id, _why_ended(remains, remains.failed_step, remains.error)) from None
    runner.run(workflow.id)
    workflow.refresh_from_db()
    if workflow.status == Status.COMPLETED:
        return workflow.id
    if workflow.status in states.UNFINISHED:
        raise _naming(workflow.id, runner.Unfinished(workflow))
    failed = steps.first_failure(workflow) or Step()
    raise _naming(workflow.id, _why_ended(workflow, failed.name, failed.error))


@transaction.atomic
def start(key: str, order: Request, mode: str = "", *, fails_if_short: bool = True) -> Workflow:
    """Creates the saga and reserves its stock. It has then ended, or has an open step that the sweep will find."""
    workflow, is_new = lifecycle.create(key, order.to_payload(), is_saga=True)
    if not is_new:
        return workflow
    try:
        lifecycle.take_stock(workflow, order.resource_id, order.quantity)
    except inventory.InsufficientStock as refusal:
        if not fails_if_short:
            raise
        workflow.steps.create(name=Step.Name.RESERVE, state=Step.State.REFUSED, error=str(refusal))
        lifecycle.finish(workflow, Status.FAILED)
    else:
        client.refuse_unless_callable()
        transitions.move(workflow, Status.PROCESSING, destinationAddress=order.destination)
        steps.plan_dispatch(workflow, order.destination, mode)
    return workflow


def _start_with_share(key: str, order: Request, mode: str) -> Workflow:
    """Starts the saga. A new one is stored as short of stock only once the peers have been asked."""
    if not any(model.objects.filter(correlation_id=key).exists() for model in (Workflow, PrunedWorkflow)):
        with suppress(inventory.InsufficientStock):
            return shares.spend(
                order.resource_id, order.quantity, partial(start, key, order, mode, fails_if_short=False)
            )
    return start(key, order, mode)


def _why_ended(saga: Workflow | PrunedWorkflow, failed_step: str, error: str) -> OrderError:
    if failed_step == Step.Name.RESERVE:
        return inventory.InsufficientStock(error)
    if failed_step and saga.status == Status.COMPENSATED:
        code = "payment_failed" if failed_step == Step.Name.PAY else "dispatch_failed"
        message = f"{error} Workflow {saga.id} is Compensated: its finished steps were undone."
        return Compensated("compensated", message, [Problem("", code, error)])
    return Conflict("saga_stopped", f"Workflow {saga.id} was ended from outside, and is {saga.status}.")


def _naming(workflow_id: UUID, error: OrderError) -> OrderError:
    error.workflow_id = workflow_id
    return error
