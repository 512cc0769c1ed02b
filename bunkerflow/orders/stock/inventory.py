"""Every change to stock. A transaction locks its workflow first and one resource second, so none can deadlock."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.contract.problems import Problem
from bunkerflow.orders import tonnes
from bunkerflow.orders.errors import Conflict, Invalid
from bunkerflow.orders.models import Movement, Reservation, Resource, Workflow
from bunkerflow.orders.stock import movements, resources


class InsufficientStock(Conflict):
    def __init__(self, message: str) -> None:
        super().__init__("insufficient_stock", message, [Problem("quantity", "insufficient_stock", message)])


@transaction.atomic
def put(resource_id: str, name: str | None, available: Decimal, by: str) -> Resource:
    """Sets what can still be reserved. What is reserved or consumed already stays as it is."""
    resource, is_new = resources.lock_or_create(resource_id)
    before = None if is_new else to_json(resource)
    change = tonnes.to_kg(available) - resource.available_kg
    resource.name = name or resource.name
    resource.available_kg += change
    resource.total_kg += change
    resource.removed_kg += max(0, -change)
    resource.shortfall_kg = 0
    resources.save(resource)
    trail.record(by, "set stock", f"stock {resource.id}", before=before, after=to_json(resource))
    return resource


@transaction.atomic
def receive(resource_id: str, quantity: Decimal, key: str, by: str) -> tuple[Resource, bool]:
    """Adds a delivery to whatever is available by now. Returns the resource, and False for a repeat."""
    resource, kilograms = resources.get(resource_id, lock=True), tonnes.to_kg(quantity)
    if not movements.record_once(Movement.Kind.RECEIPT, key, resource, kilograms, by):
        return resource, False
    before = to_json(resource)
    resource.available_kg += kilograms
    resource.total_kg += kilograms
    if resource.available_kg > tonnes.MOST_KG:
        raise Invalid("invalid_request", f"A stock can hold at most {tonnes.shown(tonnes.MOST_KG)}.", "quantity")
    resources.save(resource)
    trail.record(by, "receive stock", f"stock {resource.id}", before=before, after=to_json(resource))
    return resource, True


@transaction.atomic
def remove(resource_id: str, by: str) -> None:
    """Removes a resource that was made by mistake, with what it has available.

    Its orders pass to another spelling of its id, if there is one. Otherwise it must never have had any.
    """
    found = resources.get(resource_id)
    spellings = list(Resource.objects.select_for_update().filter(id__iexact=found.id).order_by("id"))
    resource = resources.get(found.id, lock=True)
    heir = next((each for each in spellings if each != resource), None)
    if heir:
        for column in ("reserved_kg", "consumed_kg", "past_consumed_kg", "lost_reserved_kg"):
            setattr(heir, column, getattr(heir, column) + getattr(resource, column))
        heir.total_kg += resource.reserved_kg + resource.consumed_kg
        heir.shared_id = heir.shared_id or resource.shared_id
        resource.reservations.update(resource=heir)
    elif resource.consumed_kg or resource.reservations.exists():
        raise Conflict("stock_in_use", f"Orders refer to {resource.id}, so it stays. Set what is available to 0.")
    trail.record(by, "remove stock", f"stock {resource.id}", before=to_json(resource))
    resource.delete()
    if heir:
        resources.save(heir)


def require(resource: Resource, kilograms: int) -> None:
    if kilograms > resource.available_kg:
        left, wanted = tonnes.shown(resource.available_kg), tonnes.shown(kilograms)
        raise InsufficientStock(f"{resource.id} has {left} available, which is less than {wanted}.")


def hold(workflow: Workflow, resource_id: str, quantity: Decimal, expires_at: datetime | None) -> Reservation:
    """Sets stock aside for the workflow. Changes nothing if it raises."""
    resource, kilograms = resources.get(resource_id, lock=True), tonnes.to_kg(quantity)
    require(resource, kilograms)
    resource.available_kg -= kilograms
    resource.reserved_kg += kilograms
    resources.save(resource)
    return Reservation.objects.create(
        workflow=workflow, resource=resource, quantity_kg=kilograms, expires_at=expires_at
    )


def settle(workflow: Workflow, outcome: Reservation.State) -> Reservation | None:
    """Consumes or releases what the workflow holds, if it holds anything."""
    reservation = Reservation.objects.filter(workflow=workflow, state=Reservation.State.HELD).first()
    if reservation is None:
        return None
    resource = resources.get(reservation.resource_id, lock=True)
    resource.reserved_kg -= reservation.quantity_kg
    if outcome == Reservation.State.CONSUMED:
        resource.consumed_kg += reservation.quantity_kg
    else:
        resource.available_kg += reservation.quantity_kg
        resource.released_kg += reservation.quantity_kg
    resources.save(resource)
    reservation.state = outcome
    reservation.save(update_fields=["state"])
    return reservation


def facts(reservation: Reservation | None) -> dict[str, Any]:
    if reservation is None:
        return {}
    return {"resourceId": reservation.resource_id, "quantity": tonnes.from_kg(reservation.quantity_kg)}


def to_json(resource: Resource) -> dict[str, Any]:
    return {
        "id": resource.id,
        "name": resource.name,
        "available": tonnes.from_kg(resource.available_kg),
        "reserved": tonnes.from_kg(resource.reserved_kg),
        "consumed": tonnes.from_kg(resource.consumed_kg),
    }
