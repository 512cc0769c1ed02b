"""What happened to a workflow, for a person: its states and its steps in one list."""

from datetime import datetime
from typing import NamedTuple

from bunkerflow.orders.models import Step, Workflow
from bunkerflow.orders.workflow import topics


class Moment(NamedTuple):
    at: datetime | None
    """None for a step that is still to be taken."""
    what: str
    outcome: str
    detail: str


def of(workflow: Workflow) -> list[Moment]:
    receipts = workflow.receipts.filter(consumer=topics.CONSUMER_GROUP)
    arrived = set(receipts.values_list("event_id", flat=True))
    moments = [
        Moment(
            event.occurred_at,
            f"Version {event.version}",
            event.status,
            event.type if event.id in arrived else f"{event.type}, not consumed yet",
        )
        for event in workflow.events.defer("body")
    ]
    steps = list(workflow.steps.all())
    moments += [_of_step(step, step.updated_at) for step in steps if step.state != Step.State.PENDING]
    moments.sort(key=lambda moment: moment.at or workflow.updated_at)
    return moments + [_of_step(step, None) for step in steps if step.state == Step.State.PENDING]


def _of_step(step: Step, at: datetime | None) -> Moment:
    attempts = f"{step.attempts} attempts" if step.attempts > 1 else ""
    details = [step.request.get("destinationAddress"), step.reference, attempts, step.error]
    return Moment(at, step.get_name_display(), step.get_state_display(), " · ".join(filter(None, details)))
