"""Makes receiving and giving fuel safe to repeat."""

from bunkerflow.contract.problems import quote
from bunkerflow.orders.errors import Conflict
from bunkerflow.orders.models import Movement, Resource


def record_once(kind: Movement.Kind, key: str, resource: Resource, kilograms: int, by: str, region: str = "") -> bool:
    """Stores the movement, and returns whether its key is new. Call it in the transaction that moves the fuel."""
    asked = {"resource_id": resource.id, "region": region, "quantity_kg": kilograms}
    movement, is_new = Movement.objects.get_or_create(kind=kind, key=key, defaults=asked | {"by": by})
    if any(getattr(movement, name) != value for name, value in asked.items()):
        raise Conflict("idempotency_conflict", f"The key {quote(key)} already {movement}. Use a new key.")
    return is_new
