"""Every change to stock. A transaction locks its workflow first and one resource second, so none can deadlock."""

from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.orders import tonnes
from bunkerflow.orders.errors import Conflict, NotFound
from bunkerflow.orders.models import Reservation, Resource, Workflow


class InsufficientStock(Conflict):
    def __init__(self, message: str) -> None:
        super().__init__("insufficient_stock", message, [Problem("quantity", "insufficient_stock", message)])


class UnknownResource(NotFound):
    def __init__(self, resource_id: str) -> None:
        super().__init__(f"There is no resource {quote(resource_id)}.")


@transaction.atomic
def put(resource_id: str, name: str | None, available: Decimal, by: str) -> Resource:
    """Sets what can still be reserved. What is reserved or consumed already stays as it is."""
    resource, is_new = Resource.objects.select_for_update().get_or_create(id=resource_id)
    before = None if is_new else to_json(resource)
    resource.name = name or resource.name or resource_id
    resource.available_kg = tonnes.to_kg(available)
    resource.total_kg = resource.available_kg + resource.reserved_kg + resource.consumed_kg
    _save(resource)
    trail.record(by, "set stock", f"stock {resource_id}", before=before, after=to_json(resource))
    return resource


def hold(workflow: Workflow, resource_id: str, quantity: Decimal) -> Reservation:
    """Sets stock aside for the workflow. Changes nothing if it raises."""
    resource, kilograms = _locked(resource_id), tonnes.to_kg(quantity)
    if kilograms > resource.available_kg:
        left, wanted = tonnes.from_kg(resource.available_kg), tonnes.from_kg(kilograms)
        raise InsufficientStock(f"{resource_id} has {left:,} t available, which is less than {wanted:,} t.")
    resource.available_kg -= kilograms
    resource.reserved_kg += kilograms
    _save(resource)
    return Reservation.objects.create(workflow=workflow, resource=resource, quantity_kg=kilograms)


def settle(workflow: Workflow, outcome: Reservation.State) -> Reservation | None:
    """Consumes or releases what the workflow holds, if it holds anything."""
    reservation = Reservation.objects.filter(workflow=workflow, state=Reservation.State.HELD).first()
    if reservation is None:
        return None
    resource = _locked(reservation.resource_id)
    resource.reserved_kg -= reservation.quantity_kg
    if outcome == Reservation.State.CONSUMED:
        resource.consumed_kg += reservation.quantity_kg
    else:
        resource.available_kg += reservation.quantity_kg
    _save(resource)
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


def _locked(resource_id: str) -> Resource:
    try:
        return Resource.objects.select_for_update().get(id=resource_id)
    except Resource.DoesNotExist:
        raise UnknownResource(resource_id) from None


def _save(resource: Resource) -> None:
    resource.updated_at = timezone.now()
    resource.save()
