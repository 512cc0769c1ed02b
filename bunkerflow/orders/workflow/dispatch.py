"""Booking a barge for a workflow that is driven step by step, and replaying a booking that failed."""

from uuid import UUID

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.replays import StillFailing
from bunkerflow.orders.carrier import client
from bunkerflow.orders.errors import Conflict, NotBooked, OrderError
from bunkerflow.orders.models import Step, Workflow
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import failed_dispatches, lifecycle, runner, steps, transitions


def dispatch(workflow_id: UUID, destination: str, mode: str) -> Step:
    """Books a barge and returns the booking, which a repeat gets too."""
    with lifecycle.locked(workflow_id) as workflow:
        step = _plan(workflow, destination, mode)
    _see_through(step)
    failed_dispatches.resolve(workflow_id, f"A later dispatch booked it as {step.reference}.")
    return step


def replay(letter: DeadLetter, *, dry_run: bool) -> str:
    """Asks the carrier again, under the first try's key and without its `mode`, which steered only that try."""
    destination = jsontext.loads(bytes(letter.raw))["destinationAddress"]
    try:
        with lifecycle.locked(UUID(letter.record_id)) as workflow:
            if reason := _why_needless(workflow, destination):
                return reason
            if dry_run:
                client.refuse_unless_callable()
                return "The carrier would be asked again; only it can tell whether it books."
            step = _plan(workflow, destination, mode="")
        _see_through(step)
    except OrderError as error:
        raise StillFailing(Problem("", error.code, str(error))) from error
    return f"The carrier booked it as {step.reference}."


def _plan(workflow: Workflow, destination: str, mode: str) -> Step:
    latest = steps.last_dispatch(workflow)
    is_live = workflow.status in (Status.PROCESSING, Status.WAITING_CALLBACK)
    if is_live:
        lifecycle.refuse_saga(workflow)
    if is_live and latest and latest.state in (Step.State.PENDING, Step.State.DONE):
        if (booked := latest.request["destinationAddress"]) != destination:
            message = f"The workflow is {workflow.status}, and already dispatched to {quote(booked)}."
            raise Conflict("dispatch_conflict", message)
        return latest
    transitions.require(workflow, Status.WAITING_CALLBACK)
    client.refuse_unless_callable()
    if workflow.status == Status.RESERVED:
        transitions.move(workflow, Status.PROCESSING, destinationAddress=destination)
    return steps.plan_dispatch(workflow, destination, mode)


def _see_through(step: Step) -> None:
    """Takes the step, and returns only if the barge is booked."""
    runner.run(step.workflow_id)
    step.refresh_from_db()
    match step.state:
        case Step.State.FAILED | Step.State.REFUSED:
            problem = failed_dispatches.problem(step)
            message = f"{step.error} The dispatch is now a dead letter. Replay that, or dispatch again."
            raise NotBooked(problem.code, message, [problem])
        case Step.State.ABANDONED:
            raise transitions.IllegalStep(step.workflow.status, Status.WAITING_CALLBACK)
        case Step.State.PENDING:
            raise runner.Unfinished(step.workflow)


def _why_needless(workflow: Workflow, destination: str) -> str:
    if workflow.status != Status.PROCESSING:
        return f"Nothing was booked: the workflow is {workflow.status} by now."
    latest = steps.last_dispatch(workflow)
    if latest and latest.request["destinationAddress"] != destination:
        return "Nothing was booked: a later dispatch gave another address."
    return ""
