"""The stock that the demo starts with."""

from decimal import Decimal

from bunkerflow.orders import tonnes
from bunkerflow.orders.models import Resource

_STOCK = [
    ("SGSIN-VLSFO", "VLSFO at Singapore", 50_000),
    ("SGSIN-MGO", "MGO at Singapore", 8_000),
    ("NLRTM-VLSFO", "VLSFO at Rotterdam", 30_000),
    ("NLRTM-HSFO", "HSFO at Rotterdam", 20_000),
    ("AEFJR-VLSFO", "VLSFO at Fujairah", 25_000),
    ("DKFRC-MGO", "MGO at Fredericia", 3_000),
]


def add_stock() -> None:
    resources = []
    for resource_id, name, quantity in _STOCK:
        kilograms = tonnes.to_kg(Decimal(quantity))
        resources.append(
            Resource(id=resource_id, shared_id=resource_id, name=name, available_kg=kilograms, total_kg=kilograms)
        )
    Resource.objects.bulk_create(resources, ignore_conflicts=True)
