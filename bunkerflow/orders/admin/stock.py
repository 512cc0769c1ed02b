from decimal import Decimal
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html

from bunkerflow.orders import tonnes
from bunkerflow.orders.admin import parts
from bunkerflow.orders.admin.parts import ActionsAdmin
from bunkerflow.orders.models import Movement, Reservation, Resource
from bunkerflow.orders.regions import report, shares

_HOLDERS_SHOWN = 100
_MOVEMENTS_SHOWN = 20
_REPEATED = "That form had been sent already, so nothing more was {}."


class ReceiveForm(forms.Form):
    key = forms.UUIDField(help_text="Made with the page, so that sending the form twice acts once.")
    quantity = forms.DecimalField(
        label="Tonnes",
        decimal_places=tonnes.PLACES,
        min_value=Decimal("0.001"),
        max_value=tonnes.from_kg(tonnes.MOST_KG),
    )


class TransferForm(ReceiveForm):
    to = forms.CharField(label="To")


def _moved(values: dict[str, Any]) -> str:
    """Shows the quantity as it was read: 1.250, repeated as typed, would pass for 1,250 t with many who type it so."""
    return tonnes.shown(tonnes.to_kg(values["quantity"]))


def _receive(resource: Resource, values: dict[str, Any], by: str) -> str:
    _, is_new = shares.receive(resource.id, values["quantity"], str(values["key"]), by)
    return f"Received {_moved(values)}." if is_new else _REPEATED.format("received")


def _transfer(resource: Resource, values: dict[str, Any], by: str) -> str:
    _, is_new = shares.transfer(resource.id, values["to"], values["quantity"], str(values["key"]), by)
    return f"Gave {_moved(values)} to {values['to']}." if is_new else _REPEATED.format("given")


def _remove(resource: Resource, values: dict[str, Any], by: str) -> str:
    shares.remove(resource.id, by)
    return f"Removed {resource.id}."


@admin.register(Resource)
class ResourceAdmin(ActionsAdmin):
    list_display = ["id", "name", "available", "reserved", "consumed", "updated_at"]
    search_fields = ["id", "name"]
    ordering = ["id"]
    fields = [*list_display, "held_by", "moved"]
    change_form_template = "orders/stock.html"
    page_actions = {
        "receive": parts.Action("orders.move_stock", ReceiveForm, _receive),
        "transfer": parts.Action("orders.move_stock", TransferForm, _transfer),
        "remove": parts.Action("orders.move_stock", forms.Form, _remove),
    }

    def offers(self, record: Resource) -> dict[str, Any]:
        heard = report.Report()
        by_region, peers = heard.shares(record), {peer.name: peer for peer in heard.peers}
        spellings = Resource.objects.filter(id__iexact=record.id).exclude(id=record.id)
        is_shared = bool(by_region and record.shared_id)
        return {
            "key": uuid4(),
            "region": heard.region,
            "stoppage": report.stoppage(),
            "shares": [(name, [*map(tonnes.shown, share)], peers.get(name)) for name, share in by_region.items()],
            "total": [*map(tonnes.shown, report.total(by_region))] if by_region else [],
            "takers": shares.takers() if is_shared else [],
            "spellings": spellings,
            "is_removable": not is_shared and (spellings or not (record.consumed_kg or record.reservations.exists())),
            "lost": record.lost_reserved_kg and tonnes.shown(record.lost_reserved_kg),
            "shortfall": record.shortfall_kg and tonnes.shown(record.shortfall_kg),
        }

    @admin.display(description=f"Received and given (the latest {_MOVEMENTS_SHOWN})")
    def moved(self, resource: Resource) -> str:
        latest = Movement.objects.filter(resource_id=resource.id).order_by("-id")[:_MOVEMENTS_SHOWN]
        rows = [(f"{each.at:%Y-%m-%d %H:%M:%S}", each.by, str(each)) for each in latest]
        return parts.table(["Time (UTC)", "Who", "What"], rows) if rows else "Nothing yet"

    @admin.display(description="Available", ordering="available_kg")
    def available(self, resource: Resource) -> str:
        return tonnes.shown(resource.available_kg)

    @admin.display(description="Reserved", ordering="reserved_kg")
    def reserved(self, resource: Resource) -> str:
        return tonnes.shown(resource.reserved_kg)

    @admin.display(description="Consumed", ordering="consumed_kg")
    def consumed(self, resource: Resource) -> str:
        return tonnes.shown(resource.consumed_kg)

    @admin.display(description=f"Held by (the oldest {_HOLDERS_SHOWN})")
    def held_by(self, resource: Resource) -> str:
        held = resource.reservations.filter(state=Reservation.State.HELD).order_by("workflow__created_at")
        columns = held.values_list("workflow", "workflow__status", "quantity_kg", "workflow__correlation_id")
        rows = [(tonnes.shown(kg), status, _link(id, key)) for id, status, kg, key in columns[:_HOLDERS_SHOWN]]
        return parts.table(["Quantity", "Status", "Workflow"], rows) if rows else "No workflow"


def _link(workflow_id: object, key: str) -> str:
    return format_html('<a href="{}">{}</a>', reverse("admin:orders_workflow_change", args=[workflow_id]), key)
