"""Writing down what is to be done for a workflow, whose lock the caller holds. `runner` does it, in this order."""

from django.db.models import QuerySet
from django.utils import timezone

from bunkerflow.orders import tonnes
from bunkerflow.orders.models import Step, Workflow

Name, State = Step.Name, Step.State

_UNDO_OF: dict[str, Step.Name] = {Name.DISPATCH: Name.CANCEL_BOOKING, Name.PAY: Name.REFUND}


def last_dispatch(workflow: Workflow) -> Step | None:
    return workflow.steps.filter(name=Name.DISPATCH).last()


def first_failure(workflow: Workflow) -> Step | None:
    return next((step for step in workflow.steps.all() if step.state in (State.REFUSED, State.FAILED)), None)


def tracking_number(workflow: Workflow) -> str:
    booked = [step.reference for step in workflow.steps.all() if step.name == Name.DISPATCH and step.reference]
    return booked[-1] if booked else ""


def plan_dispatch(workflow: Workflow, destination: str, mode: str) -> Step:
    """Plans a booking. Another try at the same address has the same key, so the carrier books once.

    Another address is another booking, and is made only after the one that may exist has been cancelled.
    """
    earlier, reservation = last_dispatch(workflow), workflow.reservation
    if earlier and earlier.request["destinationAddress"] == destination:
        key = earlier.key
    else:
        plan_undos(workflow)
        key = f"{workflow.id}-booking-{workflow.steps.filter(name=Name.DISPATCH).count() + 1}"
    request = {
        "workflowId": str(workflow.id),
        "destinationAddress": destination,
        "resourceId": reservation.resource_id,
        "quantity": str(tonnes.from_kg(reservation.quantity_kg)),
    }
    return workflow.steps.create(name=Name.DISPATCH, key=key, request=request, mode=mode)


def plan_payment(workflow: Workflow, amount: str) -> None:
    request = {"workflowId": str(workflow.id), "amount": amount, "currency": "USD"}
    workflow.steps.create(name=Name.PAY, key=f"{workflow.id}-payment", request=request)


def plan_undos(workflow: Workflow) -> None:
    """Plans an undo for each booking or payment that the carrier may have made, the latest first."""
    covered = set(workflow.steps.filter(name__in=_UNDO_OF.values()).values_list("key", flat=True))
    for step in _calls(workflow).exclude(state=State.REFUSED).reverse():
        if step.key not in covered:
            covered.add(step.key)
            workflow.steps.create(name=_UNDO_OF[step.name], key=step.key)


def abandon_pending(workflow: Workflow) -> None:
    _calls(workflow).filter(state=State.PENDING).update(state=State.ABANDONED, updated_at=timezone.now())


def note_release(workflow: Workflow) -> None:
    """Marks the stock as released. A saga has planned this step; any other ending takes it unplanned."""
    workflow.steps.update_or_create(name=Name.RELEASE, defaults={"state": State.DONE, "updated_at": timezone.now()})


def _calls(workflow: Workflow) -> QuerySet[Step]:
    return workflow.steps.filter(name__in=_UNDO_OF)
