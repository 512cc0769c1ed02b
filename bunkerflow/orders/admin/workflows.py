from collections import Counter
from typing import Any

import msgspec
from django import forms
from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from unfold.decorators import display

from bunkerflow.audit import trail
from bunkerflow.orders.admin import parts
from bunkerflow.orders.admin.parts import ActionsAdmin
from bunkerflow.orders.models import Step, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import dispatch, lifecycle, steps, timeline, transitions
from bunkerflow.web.confirming import asks_first

_ENDING = "Their fuel is freed, and any booking and payment undone. An order that has ended cannot be resumed."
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


class AddressForm(forms.Form):
    destination = forms.RegexField(
        r"\A[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]*\Z", label="Address", max_length=200, strip=True
    )

    def clean_destination(self) -> str:
        """A browser sends line breaks as CRLF, which would make the same address another booking."""
        return str(self.cleaned_data["destination"]).replace("\r\n", "\n")


def _send_again(workflow: Workflow, values: dict[str, Any], by: str) -> str:
    trail.record(by, "dispatch again", f"workflow {workflow.id}", after=values)
    return f"The carrier booked it as {dispatch.dispatch(workflow.id, values['destination'], '').reference}."


def _call_off(workflow: Workflow, values: dict[str, Any], by: str) -> str:
    return f"The order is {lifecycle.call_off(workflow.id, by)}, and holds no fuel."


@admin.register(Workflow)
class WorkflowAdmin(ActionsAdmin):
    list_display = ["key", "state", "undo", "fuel", "driven_by", "updated_at"]
    list_filter = ["status", UndoFilter, "is_saga"]
    list_select_related = ["reservation"]
    search_fields = ["correlation_id", "id__iexact", "reservation__resource__id__exact", "steps__reference__exact"]
    search_help_text = "Key, id, stock or tracking number"
    ordering = ["-created_at", "-id"]
    actions = ["cancel", "fail"]
    fields = ["key", "id", "state", "driven_by", "fuel", "history", "counted", "content"]

    change_form_template = "orders/workflow.html"
    page_actions = {
        "dispatch": parts.Action("orders.dispatch_workflow", AddressForm, _send_again),
        "cancel": parts.Action("orders.end_workflow", forms.Form, _call_off),
    }

    def offers(self, record: Workflow) -> dict[str, Any]:
        booking = steps.last_dispatch(record)
        has_failed = booking and booking.state in (Step.State.REFUSED, Step.State.FAILED)
        return {
            "unbooked": booking if has_failed and record.status == Status.PROCESSING else None,
            "is_unfinished": record.status in states.UNFINISHED,
        }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Workflow]:
        failing = Step.objects.filter(workflow=OuterRef("pk"), state=Step.State.UNDO_FAILING)
        return Workflow.objects.defer("payload_json").annotate(is_undo_failing=Exists(failing))

    def has_end_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("orders.end_workflow")

    @admin.action(description="Cancel: free the stock, undo the booking and the payment", permissions=["end"])
    @asks_first("Cancel", _ENDING, Q(status__in=[each for each in Status if states.path(each, Status.CANCELLED)]))
    def cancel(self, request: HttpRequest, chosen: QuerySet[Workflow]) -> None:
        self._end(request, chosen, Status.CANCELLED)

    @admin.action(description="Fail: the same, from any unfinished state", permissions=["end"])
    @asks_first("Fail", _ENDING, Q(status__in=states.UNFINISHED))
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
        if reservation is None:
            return "-"
        expires = reservation.expires_at and workflow.status == Status.RESERVED
        until = f" until {reservation.expires_at:%Y-%m-%d %H:%M:%S} UTC" if expires else ""
        return f"{reservation}, {reservation.state.lower()}{until}"

    @admin.display(description="Timeline")
    def history(self, workflow: Workflow) -> str:
        rows = [(f"{at:%Y-%m-%d %H:%M:%S}" if at else "", *rest) for at, *rest in timeline.of(workflow)]
        return parts.table(["Time (UTC)", "What", "Outcome", "Detail"], rows)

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


def _indented(document: bytes) -> str:
    try:
        return msgspec.json.format(document).decode()
    except msgspec.DecodeError:  # half a surrogate pair
        return document.decode()
