"""Cancels the orders whose reservations have expired, and prunes old finished ones."""

from collections import Counter
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Now

from bunkerflow.audit import withdrawals
from bunkerflow.audit.sealing import sealer
from bunkerflow.orders import sealing
from bunkerflow.orders.models import (
    Event,
    Projection,
    PrunedWorkflow,
    Receipt,
    Reservation,
    Resource,
    Step,
    Workflow,
    states,
)
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import lifecycle, steps
from bunkerflow.runtime.roles import Job

_EXPIRE_EVERY_SECONDS = 2
_AT_A_TIME = 200


def jobs() -> list[Job]:
    return [Job("expire reservations", expire, _EXPIRE_EVERY_SECONDS)]


def expire() -> None:
    """Cancels the orders that are past their time and still only Reserved. Once dispatched, a barge may be loading."""
    due = Reservation.objects.filter(
        state=Reservation.State.HELD, expires_at__lte=Now(), workflow__status=Status.RESERVED
    )
    for workflow_id in list(due.order_by("expires_at").values_list("workflow", flat=True)[:_AT_A_TIME]):
        with lifecycle.locked(workflow_id) as workflow:
            if workflow.status == Status.RESERVED:
                lifecycle.end(workflow_id, Status.CANCELLED, "reservation expiry")


def prune(before: datetime, by: str) -> int:
    """Removes the orders that ended before then and have nothing left to do, and returns how many."""
    sealer.catch_up_if_able(sealing.STEPS)
    pruned = 0
    while dropped := _prune_some(_prunable(before), by):
        pruned += dropped
    return pruned


def _prunable(before: datetime) -> QuerySet[Workflow]:
    """An order stays while an undo is open, or an event of its has not been consumed or sealed."""
    undoing = Step.objects.filter(workflow=OuterRef("pk"), state__in=Step.OPEN)
    ended = Workflow.objects.exclude(status__in=states.UNFINISHED).filter(updated_at__lt=before)
    unsealed = sealing.STEPS.waiting().filter(workflow=OuterRef("pk"))
    return ended.filter(~Exists(undoing), ~Exists(unsealed), projection__event_count__gte=F("version"))


@transaction.atomic
def _prune_some(prunable: QuerySet[Workflow], by: str) -> int:
    locked = prunable.select_for_update(of=["self"]).defer("payload_json").prefetch_related("steps")
    workflows = list(locked.order_by("id")[:_AT_A_TIME])
    ids = [workflow.id for workflow in workflows]
    PrunedWorkflow.objects.bulk_create(map(_remains, workflows))

    consumed = Counter[str]()
    for reservation in Reservation.objects.filter(workflow__in=ids, state=Reservation.State.CONSUMED):
        consumed[reservation.resource_id] += reservation.quantity_kg
    for resource_id, kilograms in sorted(consumed.items()):
        Resource.objects.filter(id=resource_id).update(past_consumed_kg=F("past_consumed_kg") + kilograms)

    if events := list(Event.objects.filter(workflow__in=ids).values_list("id", flat=True)):
        withdrawals.prune(sealing.STEPS, events, by, "The orders ended longer ago than they are kept.")
    for model in (Event, Step, Reservation, Receipt, Projection):
        model.objects.filter(workflow__in=ids).delete()
    Workflow.objects.filter(id__in=ids).only("id").delete()
    return len(ids)


def _remains(workflow: Workflow) -> PrunedWorkflow:
    failed = steps.first_failure(workflow) or Step()
    kept = ("id", "correlation_id", "status", "version", "is_saga", "payload_digest", "created_at", "updated_at")
    return PrunedWorkflow(
        **{name: getattr(workflow, name) for name in kept},
        tracking_number=steps.tracking_number(workflow),
        failed_step=failed.name,
        error=failed.error,
    )
