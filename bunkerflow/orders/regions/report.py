"""Every region's share as last heard, for the API, the console and the metrics."""

from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.utils import timezone

from bunkerflow.orders import tonnes
from bunkerflow.orders.errors import OrderError
from bunkerflow.orders.models import Region, Resource, Standing
from bunkerflow.orders.regions import config, counter, statements, tallies
from bunkerflow.orders.regions import standing as standings
from bunkerflow.orders.regions.statements import Statement
from bunkerflow.orders.stock import inventory


class Share(NamedTuple):
    """In kilograms."""

    available: int
    reserved: int
    consumed: int

    def to_json(self) -> dict[str, Any]:
        return {name: tonnes.from_kg(kilograms) for name, kilograms in self._asdict().items()}


class Peer(NamedTuple):
    name: str
    heard_at: datetime | None
    silent_seconds: float
    """Since it was last heard or, if it never was, since this region began."""
    error: str


class Report:
    """Reads what has been heard once, for any number of resources. Without `[region]` it adds nothing."""

    def __init__(self) -> None:
        self.region = config.current()
        self.peers = peers()

    @cached_property
    def _statements(self) -> dict[str, Statement]:
        """Read after the resources, so that a gift which arrives in between is not counted for both regions."""
        return statements.stored()

    @cached_property
    def _counters(self) -> dict[str, counter.Counter]:
        return statements.counters(self._statements.values())

    def shares(self, resource: Resource) -> dict[str, Share]:
        """Each region's share, by name. A gift counts for its taker as soon as it is made."""
        if self.region is None:
            return {}
        own = self.region.name
        heard = {**self._counters.get(resource.shared_id or "", {}), own: tallies.of(resource)}
        shares = {}
        for name in sorted({*self._statements, *self.region.peers} - {own}):
            tally, is_retired = heard.get(name, counter.NOTHING), name in self.region.retired
            unsold = (0, 0) if is_retired else (max(0, counter.share(heard, name)), tally.reserved)
            shares[name] = Share(*unsold, tally.consumed)
        return {own: Share(resource.available_kg, resource.reserved_kg, resource.consumed_kg), **shares}

    def to_json(self, resource: Resource) -> dict[str, Any]:
        if not (shares := self.shares(resource)):
            return inventory.to_json(resource)
        return inventory.to_json(resource) | {
            "regions": {name: share.to_json() for name, share in shares.items()},
            "total": total(shares).to_json(),
            "lastHeardAt": {peer.name: peer.heard_at and peer.heard_at.isoformat() for peer in self.peers},
        }


def total(shares: dict[str, Share]) -> Share:
    return Share(*map(sum, zip(*shares.values(), strict=True)))


def peers() -> list[Peer]:
    region = config.current()
    if region is None:
        return []
    rows, now = Region.objects.defer("statement").in_bulk(), timezone.now()
    began = Standing.objects.values_list("created_at", flat=True).first() or now
    listed = [rows.get(name) or Region(name=name) for name in sorted(region.peers)]
    return [Peer(row.name, row.heard_at, (now - (row.heard_at or began)).total_seconds(), row.error) for row in listed]


def stoppage() -> str:
    """Why this region sells nothing, or blank."""
    try:
        standing = standings.current()
    except OrderError as error:
        return str(error)
    return str((standing and standings.why_not_selling(standing)) or "")
