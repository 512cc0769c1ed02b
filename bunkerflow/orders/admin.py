from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from unfold.decorators import display

from bunkerflow.orders import tonnes
from bunkerflow.orders.models import Reservation, Resource, Step, Workflow
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import lifecycle, timeline, transitions
from bunkerflow.web.admin import ReadOnlyAdmin

_HOLDERS_SHOWN = 100
_COLOURS = {
    **dict.fromkeys(Status.values, "info"),
    Status.COMPLETED: "success",
    Status.COMPENSATING: "warning",
    Status.COMPENSATED: "",
    Status.CANCELLED: "",
    Status.FAILED: "danger",
}


class UndoFilter(admin.SimpleListFilter):
    title = parameter_name = "undo"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("failing", "Failing")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(is_undo_failing=True) if self.value() else queryset


@admin.register(Workflow)
class WorkflowAdmin(ReadOnlyAdmin):
    list_display = ["key", "state", "undo", "fuel", "driven_by", "updated_at"]
    list_filter = ["status", UndoFilter, "is_saga"]
    list_select_related = ["reservation"]
    search_fields = ["correlation_id", "id__iexact", "reservation__resource__id__exact", "steps__reference__exact"]
    search_help_text = "Key, id, stock or tracking number"
    ordering = ["-created_at", "-id"]
    actions = ["cancel", "fail"]
    fields = ["key", "id", "state", "driven_by", "fuel", "history", "counted", "content"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workflow]:
        failing = Step.objects.filter(workflow=OuterRef("pk"), state=Step.State.UNDO_FAILING)
        return Workflow.objects.defer("payload_json").annotate(is_undo_failing=Exists(failing))

    def has_end_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("orders.end_workflow")

    @admin.action(description="Cancel: free the stock, undo the booking and the payment", permissions=["end"])
    def cancel(self, request: HttpRequest, chosen: QuerySet[Workflow]) -> None:
        self._end(request, chosen, Status.CANCELLED)

    @admin.action(description="Fail: the same, from any unfinished state", permissions=["end"])
    def fail(self, request: HttpRequest, chosen: QuerySet[Workflow]) -> None:
        self._end(request, chosen, Status.FAILED)

    @admin.display(description="Key", ordering="correlation_id")
    def key(self, workflow: Workflow) -> str:
        return str(workflow)

    @display(description="Status", label=_COLOURS)
    def state(self, workflow: Workflow) -> str:
        return workflow.status

    @display(description="Undo", label={"Failing": "danger"})
    def undo(self, workflow: Any) -> str:
        return "Failing" if workflow.is_undo_failing else ""

    @admin.display(description="Driven by", ordering="is_saga")
    def driven_by(self, workflow: Workflow) -> str:
        return "Saga" if workflow.is_saga else "Caller"

    @admin.display(description="Fuel")
    def fuel(self, workflow: Workflow) -> str:
        reservation = getattr(workflow, "reservation", None)
        return f"{reservation}, {reservation.state.lower()}" if reservation else "-"

    @admin.display(description="Timeline")
    def history(self, workflow: Workflow) -> str:
        rows = [(f"{at:%Y-%m-%d %H:%M:%S}" if at else "", *rest) for at, *rest in timeline.of(workflow)]
        return _table(["Time (UTC)", "What", "Outcome", "Detail"], rows)

    @admin.display(description="Projection")
    def counted(self, workflow: Workflow) -> str:
        return str(getattr(workflow, "projection", "No event has been consumed yet."))

    @admin.display(description="Payload")
    def content(self, workflow: Workflow) -> str:
        stored = bytes(workflow.payload_json)
        return format_html('<pre style="white-space: pre-wrap; overflow-wrap: anywhere">{}</pre>', _indented(stored))

    def _end(self, request: HttpRequest, chosen: QuerySet[Workflow], ending: Status) -> None:
        ended, refusals = 0, Counter[str]()
        for workflow_id in list(chosen.values_list("id", flat=True)):
            try:
                lifecycle.end(workflow_id, ending, request.user.get_username())
                ended += 1
            except transitions.IllegalStep as refusal:
                refusals[str(refusal)] += 1
        if ended:
            self.message_user(request, f"{ending}: {ended:,}.", messages.SUCCESS)
        for reason, count in refusals.items():
            self.message_user(request, f"Left as they were: {count:,}. {reason}", messages.WARNING)


@admin.register(Resource)
class ResourceAdmin(ReadOnlyAdmin):
    list_display = ["id", "name", "available", "reserved", "consumed", "updated_at"]
    search_fields = ["id", "name"]
    ordering = ["id"]
    fields = [*list_display, "held_by"]

    @admin.display(description="Available", ordering="available_kg")
    def available(self, resource: Resource) -> str:
        return _tonnes(resource.available_kg)

    @admin.display(description="Reserved", ordering="reserved_kg")
    def reserved(self, resource: Resource) -> str:
        return _tonnes(resource.reserved_kg)

    @admin.display(description="Consumed", ordering="consumed_kg")
    def consumed(self, resource: Resource) -> str:
        return _tonnes(resource.consumed_kg)

    @admin.display(description=f"Held by (the oldest {_HOLDERS_SHOWN})")
    def held_by(self, resource: Resource) -> str:
        held = resource.reservations.filter(state=Reservation.State.HELD).order_by("workflow__created_at")
        columns = held.values_list("workflow", "workflow__status", "quantity_kg", "workflow__correlation_id")
        rows = [(_tonnes(kg), status, _link(id, key)) for id, status, kg, key in columns[:_HOLDERS_SHOWN]]
        return _table(["Quantity", "Status", "Workflow"], rows) if rows else "No workflow"


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return render_to_string("unfold/components/table.html", {"table": {"headers": headings, "rows": rows}})


def _tonnes(kilograms: int) -> str:
    return f"{tonnes.from_kg(kilograms):,} t"


def _link(workflow_id: object, key: str) -> str:
    return format_html('<a href="{}">{}</a>', reverse("admin:orders_workflow_change", args=[workflow_id]), key)


def _indented(document: bytes) -> str:
    try:
        return msgspec.json.format(document).decode()
    except msgspec.DecodeError:  # half a surrogate pair
        return document.decode()
