"""Checks that each current document is in exactly one deal or unmatched, and that the deals equal a fresh match.

It goes a portion at a time while matching goes on. What has yet to be matched is not at fault.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import structlog
from django.db.models import Exists, Max, Model, OuterRef, QuerySet

from bunkerflow.database import damage, portions
from bunkerflow.runtime import leases
from landing.deals.models import Break, Deal, FiledDocument, Notice, Placement, Share, StaleDate, StaleLane
from landing.deals.upkeep import basis, dataset, filing, following, lanes
from landing.deals.upkeep.results import COLUMNS, Result, Row
from landing.models import LandedEvent, Landing
from landing.reconcile.findings import DEALS, DIFFERENT, UNREADABLE, Finding

log = structlog.get_logger(__name__)

_UNREADABLE = (*damage.SYMPTOMS, msgspec.DecodeError)
_SENTENCES: dict[type[Model], str] = {
    Deal: "Deal {} is not as a fresh match makes it.",
    Share: "Deal {} is not shared among its counterparties as a fresh match shares it.",
    Placement: "Document {} is not in the deal that a fresh match puts it in.",
    Break: "Break {} is not as a fresh match makes it.",
}


def findings() -> Iterator[Finding]:
    try:
        if _is_in_force():
            yield from (Finding(DIFFERENT, DEALS, sentence) for sentence in chain(_misfiled(), _mismatched()))
        elif Deal.objects.exists() and not basis.is_ours():
            log.warning(
                "deals_not_checked", detail="They were matched by another configuration. Run this with that one."
            )
    except _UNREADABLE as error:
        yield Finding(UNREADABLE, DEALS, f"What the matcher stored cannot be read: {error}")


def repair(faulty_stores: set[str]) -> None:
    """Matches everything again if the deals were at fault, and writes their Parquet files anew."""
    if DEALS in faulty_stores:
        following.rematch()
    if basis.is_ours():
        StaleDate.objects.create(date=None)
        with suppress(*damage.SYMPTOMS):  # an event that cannot be read or replaced has a finding of its own
            following.catch_up()
            dataset.catch_up()


def _is_in_force() -> bool:
    return basis.is_ours() and not Notice.objects.filter(about=Notice.About.EVERYTHING).exists()


def _misfiled() -> list[str]:
    """Compares the filed documents with the landed events, and names those that differ."""
    matched, found, proven = Landing.objects.exclude(matched_at=None), [], 0
    progress = matched.aggregate(Max("matched_at"))
    for ids in portions.all_ids(matched, "event_count", total=lanes.DOCUMENTS_AT_A_TIME, rows=5_000):
        events = list(filing.read(LandedEvent.objects.filter(landing__id__among=set(ids))))
        rows = FiledDocument.objects.filter(id__among={each.id for each in events}).values_list(*filing.Filed._fields)
        filed = {row[0]: row for row in rows}
        for event in events:
            row = filed.get(event.id)
            proven += bool(row and row[1] == event.revision)
            if not row or (row[1] <= event.revision and row != event):
                found.append(
                    f"The matcher does not have revision {event.revision} of document {event.id} as it landed."
                )
    strangers = FiledDocument.objects.count() - proven
    if progress != matched.aggregate(Max("matched_at")):  # a round has filed more, or has started over
        return []
    if strangers and not found:
        found.append(f"The matcher has documents that the query store does not: {strangers:,}.")
    return found


def _mismatched() -> Iterator[str]:
    known = FiledDocument.objects.exclude(lane=None).values_list("lane", flat=True)
    emptied = ~Exists(known.filter(lane=OuterRef("lane")))
    others = (rows.filter(emptied).values_list("lane", flat=True) for rows in (Deal.objects, Break.objects))
    for portion in chain.from_iterable(_portions(each.distinct()) for each in (known, *others)):
        if any(_differences(portion)):
            with leases.wait_for(following.FOLLOWER.name):  # a round may have come between the reads
                found = list(_differences(portion))
            yield from found


def _portions(all_lanes: QuerySet[Any, Any]) -> Iterator[set[str]]:
    after = ""
    while portion := lanes.portion(all_lanes.filter(lane__gt=after)):
        after = portion[-1]
        yield set(portion)


def _differences(portion: set[str]) -> Iterator[str]:
    """Leaves out the lanes that wait to be matched, and everything while one that is tied to the others does."""
    stale = StaleLane.objects.values_list("lane", flat=True)
    result = Result(portion.difference(stale.filter(lane__among=portion)))
    if stale.filter(lane__among=result.lanes).exists() or Notice.objects.exists() or not _is_in_force():
        return
    deals, ids = result.deals.values(), set(result.deals)
    yield from _compared(Deal, (each.deal for each in deals), lane__among=result.lanes)
    yield from _compared(Share, (row for each in deals for row in each.shares), deal__id__among=ids)
    yield from _compared(Placement, (row for each in deals for row in each.placements), deal__id__among=ids)
    yield from _compared(Break, result.breaks.values(), lane__among=result.lanes)


def _compared(model: type[Model], fresh: Iterable[Row], **conditions: object) -> Iterator[str]:
    surplus = Counter(model._default_manager.filter(**conditions).values_list(*COLUMNS[model]))
    surplus.subtract(fresh)
    for id in sorted({row[0] for row, count in surplus.items() if count}):
        yield _SENTENCES[model].format(id)
