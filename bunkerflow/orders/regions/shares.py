"""Changing this region's share: setting it, giving some away, and asking the peers for more.

Without `[region]`, each of these is the plain change to the one stock. Call none inside a transaction.
"""

import secrets
import time
from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.contract.problems import quote
from bunkerflow.orders import tonnes
from bunkerflow.orders.errors import Conflict, Invalid
from bunkerflow.orders.models import Movement, Region, Resource, Standing
from bunkerflow.orders.regions import config, counter, merging, statements, sync, tallies
from bunkerflow.orders.regions import standing as standings
from bunkerflow.orders.regions.counter import Tally
from bunkerflow.orders.regions.statements import Message, Want
from bunkerflow.orders.stock import inventory, movements, resources

T = TypeVar("T")

_ASK_FOR_SECONDS = 10
_TRIES = 2  # a peer that has just started gives nothing before it has had an answer of ours


def require_selling() -> None:
    """Raises `Unavailable` while this region cannot trust its share.

    After a start it first calls its peers once, since only they can tell that a disk was rolled back.
    """
    standing = standings.current()
    if standing and standing.phase != Standing.Phase.IN_STEP and not standing.has_called_peers:
        sync.exchange_with_all()
        standing = standings.current()
    if standing and (refusal := standings.why_not_selling(standing)):
        raise refusal


def put(resource_id: str, name: str | None, available: Decimal, by: str) -> Resource:
    require_selling()
    return inventory.put(resource_id, name, available, by)


def receive(resource_id: str, quantity: Decimal, key: str, by: str) -> tuple[Resource, bool]:
    require_selling()
    return inventory.receive(resource_id, quantity, key, by)


@transaction.atomic
def remove(resource_id: str, by: str) -> None:
    has_joined = Standing.objects.select_for_update().exists()
    resource = resources.get(resource_id)
    if resource.id != resource_id:  # or repeating the removal of a second spelling would remove the first
        raise resources.UnknownResource(resource_id)
    if resource.shared_id and has_joined:
        raise Conflict("stock_in_use", f"Regions share {resource.id}, so it stays. Set what is available to 0.")
    inventory.remove(resource.id, by)


def takers() -> list[str]:
    """The regions that can be given fuel: the peers, and those heard of through them."""
    region, known = config.required(), Region.objects.exclude(statement="").values_list("name", flat=True)
    return sorted({*region.peers, *known} - {region.name, *region.retired})


def transfer(resource_id: str, to: str, quantity: Decimal, key: str, by: str) -> tuple[Resource, bool]:
    """Gives part of the share away, whether or not the link is up. Returns the resource, and False for a repeat."""
    to, kilograms = to.lower(), tonnes.to_kg(quantity)
    if to not in (others := takers()):
        message = f"{quote(to)} is not one of the other regions: {', '.join(others) or 'there are none'}."
        raise Invalid("invalid_request", message, "to")
    require_selling()
    with transaction.atomic():
        resource = resources.get(resource_id, lock=True)
        if not resource.shared_id:
            raise Conflict("stock_not_shared", f"{resource.id} is a second spelling, which the regions do not share.")
        if is_new := movements.record_once(Movement.Kind.TRANSFER, key, resource, kilograms, by, to):
            _give(resource, to, kilograms, by)
        return resource, is_new


def spend(resource_id: str, quantity: Decimal, attempt: Callable[[], T]) -> T:
    """Calls `attempt`, which reserves the quantity. While that finds too little, asks the peers for the rest."""
    require_selling()
    deadline, answering = time.monotonic() + _ASK_FOR_SECONDS, None
    while True:
        try:
            return attempt()
        except (inventory.InsufficientStock, resources.UnknownResource):
            if config.current() is None or not resources.is_id(resource_id) or time.monotonic() > deadline:
                raise
            if answering is None:
                answering = dict.fromkeys(sync.exchange_with_all(), _TRIES)
            elif not _ask(answering, resources.get(resource_id), tonnes.to_kg(quantity)):
                raise
        require_selling()


def answer(message: Message) -> Message:
    """Takes a peer's message, gives what it asks for as far as the share goes, and returns the reply."""
    merging.take(message)
    if want := message.want:
        with standings.locked() as standing:
            resource = Resource.objects.select_for_update().filter(shared_id=want.resource.upper()).first()
            if resource and standing.phase == Standing.Phase.IN_STEP:
                _grant(resource, message.sender, want)
    return merging.compose(message.sender)


def _ask(answering: dict[str, int], resource: Resource, kilograms: int) -> bool:
    """Asks the peer with the largest share, and returns whether another attempt may succeed.

    `answering` has how often each peer may still give nothing. Nothing is asked for if all of them together have
    too little, so an order that cannot be met moves no fuel.
    """
    missing = kilograms - resource.available_kg
    if missing <= 0:
        return True
    heard = statements.counters(statements.stored().values()).get(resource.shared_id or "", {})
    offers = {name: counter.share(heard, name) for name, tries in answering.items() if tries}
    if sum(offers.values()) < missing:
        # What a concurrent request was given meanwhile has left the offers, and may have raised the share.
        return resources.get(resource.id).gotten_kg > resource.gotten_kg
    giver = max(offers, key=offers.__getitem__)
    if not sync.exchange(giver, Want(secrets.token_hex(16), resource.id, missing)):
        answering[giver] = 0
    elif resources.get(resource.id).gotten_kg == resource.gotten_kg:
        answering[giver] -= 1
    return True


def _grant(resource: Resource, to: str, want: Want) -> None:
    key, kilograms, by = f"{to}/{want.key}", min(want.kilograms, resource.available_kg), f"region {to}"
    if kilograms and not Movement.objects.filter(kind=Movement.Kind.GRANT, key=key).exists():
        movements.record_once(Movement.Kind.GRANT, key, resource, kilograms, by, to)
        _give(resource, to, kilograms, by)


def _give(resource: Resource, to: str, kilograms: int, by: str) -> None:
    inventory.require(resource, kilograms)
    before = inventory.to_json(resource)
    tallies.assign(resource, tallies.of(resource) + Tally(given={to: kilograms}))
    resources.save(resource)
    after = inventory.to_json(resource) | {"to": to, "quantity": tonnes.from_kg(kilograms)}
    trail.record(by, "transfer stock", f"stock {resource.id}", before=before, after=after)
