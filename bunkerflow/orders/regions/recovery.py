"""Takes back from a peer what this region once did and, being restored from a backup, no longer knows."""

from decimal import Decimal

import msgspec
from django.db import transaction
from django.db.models import Sum

from bunkerflow.audit import trail
from bunkerflow.orders import tonnes
from bunkerflow.orders.errors import Conflict
from bunkerflow.orders.models import Reservation, Resource, Standing
from bunkerflow.orders.regions import standing as standings
from bunkerflow.orders.regions import tallies
from bunkerflow.orders.regions.counter import NOTHING, Tally
from bunkerflow.orders.regions.statements import Entry, Statement
from bunkerflow.orders.stock import inventory, resources

Phase = Standing.Phase


def absorb(standing: Standing, heard: Statement) -> None:
    """Compares a peer's copy of this region's statement with its own, and counts whatever the copy has more."""
    entries, has_lost = dict(standings.own_statement(standing).resources), False
    for shared_id, entry in sorted(heard.resources.items()):
        known = entries[shared_id].tally if shared_id in entries else NOTHING
        if entry.tally.beyond(known) != NOTHING:
            _recover(Resource.objects.select_for_update().get(shared_id=shared_id), known, entry)
            entries[shared_id], has_lost = msgspec.structs.replace(entry, tally=known | entry.tally), True

    is_succeeded = heard.generation > standing.generation
    if has_lost or is_succeeded or heard.version > standing.version:
        standing.generation = max(standing.generation, heard.generation)
        standing.version = max(standing.version, heard.version)
        standings.sign(standing, entries)
    if is_succeeded and standing.phase == Phase.IN_STEP:
        standings.displace(standing)
    elif (has_lost or is_succeeded) and standing.phase != Phase.CATCHING_UP:
        standings.begin_catching_up(standing, "A peer knows of changes that this database has lost.")


@transaction.atomic
def settle_lost(resource_id: str, quantity: Decimal, outcome: Reservation.State, by: str) -> Resource:
    """Consumes or frees fuel that is reserved for orders which a restore lost."""
    resource, kilograms = resources.get(resource_id, lock=True), tonnes.to_kg(quantity)
    if kilograms > resource.lost_reserved_kg:
        message = f"Lost orders hold only {tonnes.shown(resource.lost_reserved_kg)} of {resource.id}."
        raise Conflict("insufficient_stock", message)
    before = inventory.to_json(resource)
    change = Tally(consumed=kilograms) if outcome == Reservation.State.CONSUMED else Tally(released=kilograms)
    tallies.assign(resource, tallies.of(resource) + change)
    resource.lost_reserved_kg -= kilograms
    resource.past_consumed_kg += change.consumed
    resources.save(resource)
    trail.record(by, "settle lost orders", f"stock {resource.id}", before=before, after=inventory.to_json(resource))
    return resource


def _recover(resource: Resource, known: Tally, heard: Entry) -> None:
    """Adds the lost changes to those made since. Every doubt is settled on the side of selling less.

    An order that the backup shows as holding fuel may have ended in the lost time, and can now end a second time.
    Unless the peer's copy names it as holding still, its fuel is therefore reserved anew.
    """
    own, lost = tallies.of(resource), heard.tally.beyond(known)
    held = resource.reserved_kg - resource.lost_reserved_kg
    ended_since = own.beyond(known).released + own.beyond(known).consumed
    holding = resource.reservations.filter(state=Reservation.State.HELD)
    certain = holding.filter(workflow__in=heard.held_by).aggregate(kg=Sum("quantity_kg"))["kg"] or 0
    held_in_backup = min(held + ended_since, known.reserved)
    in_doubt = max(0, min(held_in_backup - certain, lost.released + lost.consumed))

    both = msgspec.structs.replace(own + lost, added=max(own.added, heard.tally.added))
    tallies.assign(resource, both + Tally(taken=max(in_doubt, held - both.reserved)))
    resource.lost_reserved_kg = resource.reserved_kg - held
    resource.past_consumed_kg += lost.consumed
    resources.save(resource)
