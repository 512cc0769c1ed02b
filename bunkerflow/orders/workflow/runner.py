"""Takes a workflow's open steps in order. A request and the sweep both come here, so a crash needs no code of its own.

A step's call is made outside any transaction, and its outcome commits together with whatever follows from it. If
the process dies in between, the call is repeated under the same key. The lease only saves the carrier needless
calls: of two runners that overlap, the first to record an outcome wins.
"""

import time
from datetime import timedelta
from uuid import UUID

import structlog
from django.db.models import Max, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from bunkerflow import tracing
from bunkerflow.database.outages import DATABASE_AWAY
from bunkerflow.orders.carrier import client
from bunkerflow.orders.carrier.client import Outcome
from bunkerflow.orders.errors import Unavailable
from bunkerflow.orders.models import Step, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import failed_dispatches, lifecycle, steps, transitions
from bunkerflow.runtime import leases, loop
from bunkerflow.runtime.roles import Job

log = structlog.get_logger(__name__)

Name, State = Step.Name, Step.State

WAIT_SECONDS = 20.0
_POLL_SECONDS = 0.1
_SWEEP_EVERY_SECONDS = 2
_SWEEP_FOR_SECONDS = 10
_WORKFLOWS_PER_SWEEP = 500
_PAUSE_SECONDS = 5


class Unfinished(Unavailable):
    def __init__(self, workflow: Workflow) -> None:
        step = _open_steps().filter(workflow=workflow).first()
        waits_for = f" and waits for the step {step.name}. {step.error}".rstrip() if step else "."
        message = f"Workflow {workflow.id} is {workflow.status}{waits_for} It goes on by itself; ask again to see."
        super().__init__("unfinished", message, _PAUSE_SECONDS)


def jobs() -> list[Job]:
    return [Job("sweep orders", sweep, _SWEEP_EVERY_SECONDS)]


def sweep() -> None:
    """Takes up the steps of processes that died, and the undos that are due.

    The least tried go first and a sweep is short, so that undos which keep timing out hold up nothing else for long.
    """
    deadline = time.monotonic() + _SWEEP_FOR_SECONDS
    due = _open_steps().filter(due_at__lte=Now()).values_list("workflow").annotate(tried=Max("attempts"))
    for workflow_id, _ in due.order_by("tried")[:_WORKFLOWS_PER_SWEEP]:
        if time.monotonic() > deadline:
            return
        try:
            _run_unless_taken(workflow_id, _open_steps().filter(workflow=workflow_id))
        except DATABASE_AWAY:
            raise
        except Exception:  # one workflow must not hold up the rest
            log.exception("order_step_crashed", workflow=str(workflow_id))
            _put_off(workflow_id, _PAUSE_SECONDS)


def run(workflow_id: UUID) -> None:
    """Takes the steps that a request waits for. If another process is at it, waits a while for that one.

    What is left to undo once the workflow has ended cannot change the answer, and is left to the sweep.
    """
    wanted = _open_steps().filter(workflow=workflow_id, workflow__status__in=states.UNFINISHED)
    deadline = time.monotonic() + WAIT_SECONDS
    while wanted.exists():
        if _run_unless_taken(workflow_id, wanted) or time.monotonic() > deadline:
            return
        time.sleep(_POLL_SECONDS)


def _run_unless_taken(workflow_id: UUID, wanted: QuerySet[Step]) -> bool:
    with leases.hold(f"workflow {workflow_id}") as lease:
        while lease and (step := wanted.first()) and _take(step):
            pass
        return lease is not None


def _take(step: Step) -> bool:
    """Returns whether the step is over, so that the next one may be taken."""
    with tracing.span(f"step {step.name}", [step.trace], workflow=str(step.workflow_id)) as span:
        is_over = _perform_and_record(step)
        if step.state != State.DONE:
            span.error = str(step.state)
        return is_over


def _perform_and_record(step: Step) -> bool:
    try:
        outcome = _perform(step)
    except client.NOT_CALLED as reason:
        _open_steps().filter(id=step.pk).update(error=str(reason))
        _put_off(step.workflow_id, _PAUSE_SECONDS)
        return False
    with lifecycle.locked(step.workflow_id) as workflow:
        step.refresh_from_db()
        if step.state in Step.OPEN:
            _record(workflow, step, outcome)
        elif step.state == State.ABANDONED and outcome.reference:
            workflow.steps.filter(id=step.pk).update(reference=outcome.reference)
    if outcome.error:
        log.warning("order_step_failed", workflow=str(workflow.id), step=step.name, error=outcome.error)
    return step.state not in Step.OPEN


def _perform(step: Step) -> Outcome:
    if step.name == Name.RELEASE:
        return Outcome(State.DONE)
    # Decided here, because a real carrier would ignore the wish and take the money.
    if step.name == Name.PAY and step.workflow.payload["simulatePaymentFailure"]:
        return Outcome(State.REFUSED, error="The payment was declined, as simulatePaymentFailure asked.")
    return client.call(step)


def _record(workflow: Workflow, step: Step, outcome: Outcome) -> None:
    succeeded = outcome.state == State.DONE
    step.state = State.UNDO_FAILING if step.is_undo and not succeeded else outcome.state
    step.reference, step.error, step.updated_at = outcome.reference, outcome.error, timezone.now()
    step.attempts += outcome.attempts
    step.save()
    if succeeded:
        _go_on(workflow, step)
    elif step.is_undo:
        _put_off(workflow.id, loop.backoff_seconds(step.attempts))
    elif workflow.is_saga:
        _compensate(workflow, step)
    else:
        failed_dispatches.record(step)


def _go_on(workflow: Workflow, done: Step) -> None:
    match done.name:
        case Name.DISPATCH:
            transitions.move(workflow, Status.WAITING_CALLBACK, trackingNumber=done.reference)
            if workflow.is_saga:
                steps.plan_payment(workflow, str(workflow.payload["amount"]))
        case Name.PAY:
            lifecycle.finish(workflow, Status.COMPLETED)
        case Name.RELEASE:
            lifecycle.finish(workflow, Status.COMPENSATED)


def _compensate(workflow: Workflow, failed: Step) -> None:
    """Plans the undoing of a saga. A barge that is booked keeps its fuel until the booking is cancelled.

    One that was never confirmed does not, or a carrier that is down would tie up the stock. The ending then plans
    its cancellation, in case the booking went through unseen.
    """
    transitions.move(workflow, Status.COMPENSATING, reason=failed.error)
    if failed.name == Name.PAY:
        steps.plan_undos(workflow)
    workflow.steps.create(name=Name.RELEASE)


def _put_off(workflow_id: UUID, seconds: float) -> None:
    with lifecycle.locked(workflow_id):
        _open_steps().filter(workflow=workflow_id).update(due_at=Now() + timedelta(seconds=seconds))


def _open_steps() -> QuerySet[Step]:
    return Step.objects.filter(state__in=Step.OPEN)
