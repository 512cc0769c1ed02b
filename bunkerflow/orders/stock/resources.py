"""Finding a resource by its id, in which case does not count."""

import re

from django.utils import timezone

from bunkerflow.contract.problems import quote
from bunkerflow.orders.errors import NotFound
from bunkerflow.orders.models import Resource

ID_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,63}\Z"
ID_RULE = "A resource id is 1 to 64 letters, digits, dots, hyphens or underscores, such as SGSIN-VLSFO."


class UnknownResource(NotFound):
    def __init__(self, resource_id: str) -> None:
        super().__init__(f"There is no resource {quote(resource_id)}.")


def is_id(text: str) -> bool:
    return re.match(ID_PATTERN, text) is not None


def find(resource_id: str, *, lock: bool = False) -> Resource | None:
    """The resource with this id. Where version 0.1.0 stored two spellings, each still finds its own."""
    if not is_id(resource_id):
        return None
    rows = Resource.objects.select_for_update() if lock else Resource.objects.all()
    return rows.filter(id=resource_id).first() or rows.filter(shared_id=resource_id.upper()).first()


def get(resource_id: str, *, lock: bool = False) -> Resource:
    if resource := find(resource_id, lock=lock):
        return resource
    raise UnknownResource(resource_id)


def lock_or_create(resource_id: str) -> tuple[Resource, bool]:
    """The locked resource, and whether it is new."""
    resource = find(resource_id, lock=True)
    return (resource, False) if resource else lock_shared(resource_id)


def lock_shared(resource_id: str, name: str = "") -> tuple[Resource, bool]:
    """Like `lock_or_create`, but never a second spelling. Racing calls wait at a unique index."""
    defaults = {"id": resource_id, "name": name or resource_id}
    return Resource.objects.select_for_update().get_or_create(shared_id=resource_id.upper(), defaults=defaults)


def save(resource: Resource) -> None:
    """Stores a locked resource. Fuel that has become available first makes up for any that was promised twice."""
    repaid = min(resource.shortfall_kg, resource.available_kg)
    resource.shortfall_kg -= repaid
    resource.available_kg -= repaid
    resource.total_kg -= repaid
    resource.removed_kg += repaid
    resource.updated_at = timezone.now()
    resource.save()
