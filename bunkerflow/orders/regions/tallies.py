"""This region's tally of a resource, which is its row of stock in the counter's terms."""

from collections import defaultdict

from bunkerflow.orders.models import Reservation, Resource
from bunkerflow.orders.regions.counter import Tally
from bunkerflow.orders.regions.statements import Entry

_HOLDERS_NAMED = 100


def of(resource: Resource) -> Tally:
    return Tally(
        added=resource.total_kg + resource.removed_kg + sum(resource.given_kg.values()) - resource.gotten_kg,
        removed=resource.removed_kg,
        taken=resource.reserved_kg + resource.consumed_kg + resource.released_kg,
        released=resource.released_kg,
        consumed=resource.consumed_kg,
        given=resource.given_kg,
    )


def assign(resource: Resource, tally: Tally) -> None:
    """Sets the row to the tally. What that spends beyond the share is counted as added, and as a shortfall."""
    spent = tally.removed + sum(tally.given.values()) + tally.reserved + tally.consumed
    share = tally.added + resource.gotten_kg - spent
    resource.removed_kg, resource.released_kg, resource.given_kg = tally.removed, tally.released, tally.given
    resource.available_kg, resource.reserved_kg, resource.consumed_kg = max(0, share), tally.reserved, tally.consumed
    resource.total_kg = resource.available_kg + resource.reserved_kg + resource.consumed_kg
    resource.shortfall_kg += max(0, -share)


def entries() -> dict[str, Entry]:
    """Every shared resource, as it stands."""
    # Read before the holders, so that an order that has ended by these figures is never named as holding.
    shared = list(Resource.objects.exclude(shared_id=None))
    holders = defaultdict(list)
    held = Reservation.objects.filter(state=Reservation.State.HELD).order_by("workflow__created_at", "workflow")
    for resource_id, workflow_id in held.values_list("resource", "workflow"):
        holders[resource_id].append(workflow_id)
    return {
        each.id.upper(): Entry(each.id, each.name or each.id, of(each), holders[each.id][:_HOLDERS_NAMED])
        for each in shared
    }
