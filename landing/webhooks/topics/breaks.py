"""Breaks as they open, change and close: the difference between the open ones and what was told.

No record of the matcher's steps would do, since a break also opens when its day comes, and closes when it is accepted.
"""

from typing import Any

from django.db import transaction
from django.db.models import Exists, Min, OuterRef, QuerySet
from django.utils import timezone

from bunkerflow.database import sql
from landing.deals.api.replies import breaks_json
from landing.deals.models import Break, StaleLane
from landing.deals.reports import queries
from landing.deals.upkeep import following
from landing.webhooks import messages
from landing.webhooks.messages import Message
from landing.webhooks.models import Endpoint, Told

_KIND = "break"


def begin(endpoint: Endpoint) -> None:
    """Takes those that are open now as known. Call it in a transaction."""
    now = timezone.now()
    rows = [(endpoint.pk, _KIND, *each, now) for each in _open().values_list("id", "figures")]
    sql.insert(Told, ["endpoint", "kind", "key", "figures", "told_at"], rows)
    endpoint.row.update(follows_breaks=True)
    endpoint.follows_breaks = True


def queue(endpoint: Endpoint) -> bool:
    told = endpoint.told.filter(kind=_KIND)
    untold = _open().filter(~Exists(told.filter(key=OuterRef("id"), figures=OuterRef("figures"))))
    if not (room := messages.room(endpoint)) or not (untold.exists() or _closed(told, 1)):
        return False
    with transaction.atomic():
        sql.lock("webhook", [endpoint.destination])
        opened, closed, now = list(untold[:room]), _closed(told, room), timezone.now()
        changed = set(told.filter(key__among={each.id for each in opened}).values_list("key", flat=True))
        remaining = {each["id"]: each for each in breaks_json(list(queries.breaks({}).filter(id__among=closed)))}
        news: list[tuple[str, dict[str, Any]]] = [
            *(("closed", remaining.get(id) or {"id": id, "state": "gone"}) for id in closed),
            *(("changed" if each["id"] in changed else "opened", each) for each in breaks_json(opened)),
        ]
        messages.enqueue(endpoint, (Message.of(f"bunker.break.{what}", now, data) for what, data in news))
        told.filter(key__among={*changed, *closed}).delete()
        Told.objects.bulk_create(Told(endpoint=endpoint, kind=_KIND, key=e.id, figures=e.figures) for e in opened)
    return room in (len(opened), len(closed))


def _open() -> QuerySet[Break]:
    return queries.breaks({"state": "open"})


def _closed(told: QuerySet[Told], most: int) -> set[str]:
    """A repair drops all breaks and matches old landings again. Until it is through, an absent break proves nothing."""
    absent = dict(told.filter(~Exists(_open().filter(id=OuterRef("key")))).values_list("key", "told_at")[:most])
    if not absent:
        return set()
    unmatched_since = following.FOLLOWER.waiting().aggregate(since=Min("landed_at"))["since"]
    if StaleLane.objects.exists():
        return set()
    return {id for id, told_at in absent.items() if unmatched_since is None or told_at < unmatched_since}
