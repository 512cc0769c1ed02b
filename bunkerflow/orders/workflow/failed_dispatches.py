"""The dead letter of a failed dispatch."""

from uuid import UUID

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.orders.models import Step

SOURCE = "orders"
KIND = "dispatch"


def problem(step: Step) -> Problem:
    return Problem("", "carrier_refused" if step.state == Step.State.REFUSED else "carrier_failed", step.error)


def record(step: Step) -> None:
    """Opens the step's letter. Someone has asked for this dispatch, so discarding an earlier try's does not hide it."""
    cause = problem(step)
    failure = dead_letters.Failure(
        kind=KIND,
        code=cause.code,
        problems=[cause],
        # Sorted, because PostgreSQL reorders the names and the bytes are the letter's identity.
        raw=jsontext.dumps(dict(sorted(step.request.items()))),
        source=SOURCE,
        record_id=str(step.workflow_id),
        origin=f"workflow {step.workflow_id}",
    )
    dead_letters.record([failure])
    discarded = DeadLetter.objects.filter(fingerprint=failure.fingerprint, state=DeadLetter.State.DISCARDED)
    discarded.update(state=DeadLetter.State.OPEN, closed_at=None, closed_by="", resolution="")


def resolve(workflow_id: UUID, resolution: str) -> None:
    letters = DeadLetter.objects.filter(kind=KIND, source=SOURCE, record_id=str(workflow_id))
    dead_letters.close(letters, DeadLetter.State.RESOLVED, resolution)
