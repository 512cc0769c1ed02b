"""The orders that wait for a person, whatever has become of their dead letters."""

from django.db.models import OuterRef, Q, QuerySet, Subquery

from bunkerflow.orders.models import Step
from bunkerflow.orders.models.states import Status


def steps() -> QuerySet[Step]:
    """The bookings that failed and still tie up fuel, and the undos that keep failing, oldest first."""
    latest = Step.objects.filter(workflow=OuterRef("workflow"), name=Step.Name.DISPATCH).order_by("-id")
    unbooked = Step.objects.filter(
        workflow__status=Status.PROCESSING,
        state__in=[Step.State.REFUSED, Step.State.FAILED],
        id=Subquery(latest.values("id")[:1]),
    )
    undos = Step.objects.filter(state__in=Step.OPEN).filter(state=Step.State.UNDO_FAILING)
    either = Q(id__in=unbooked.values("id")) | Q(id__in=undos.values("id"))
    return Step.objects.filter(either).select_related("workflow__reservation").defer("workflow__payload_json")
