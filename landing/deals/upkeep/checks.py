"""Checks that each current document is in exactly one deal or unmatched, and that the deals equal a fresh match.

It goes by the configuration that made them, a portion at a time while matching goes on. What has yet to be matched
is not at fault. While the matcher's tally holds, only one portion, chosen at random, is matched afresh.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import msgspec
from django.db.models import Exists, Max, Model, OuterRef, QuerySet

from bunkerflow.database import damage, portions
from bunkerflow.database.snapshot import snapshot
from bunkerflow.runtime import leases
from landing.deals.configuration import Rules
from landing.deals.models import Basis, Break, Deal, FiledDocument, Notice, Placement, Share, StaleDate, StaleLane
from landing.deals.upkeep import basis, dataset, filing, following, lanes, tally
from landing.deals.upkeep.results import Result
from landing.models import LandedEvent, Landing
from landing.reconcile.findings import DEALS, DEALS_DATASET, DIFFERENT, UNREADABLE, Finding

_FEW_DOCUMENTS = 5_000
_UNREADABLE = (*damage.SYMPTOMS, msgspec.DecodeError)
_SENTENCES: dict[type[Model], str] = {
    Deal: "Deal {} is not as a fresh match makes it.",
    Share: "Share {} of a deal among its counterparties is not as a fresh match makes it.",
    Placement: "Document {} is not in the deal that a fresh match puts it in.",
    Break: "Break {} is not as a fresh match makes it.",
}


def findings() -> Iterator[Finding]:
    try:
        if basis.is_outdated():
            following.catch_up()
        if _is_in_force(rules := basis.in_force()):
            yield from (Finding(DIFFERENT, DEALS, sentence) for sentence in _faults(rules))
        for day in dataset.wrong_dates():
            yield Finding(
                DIFFERENT, DEALS_DATASET, f"The Parquet files of the deals of {day} do not have their totals."
            )
    except _UNREADABLE as error:
        yield Finding(UNREADABLE, DEALS, f"What the matcher stored cannot be read: {error}")


def _faults(rules: Rules) -> Iterator[str]:
    with snapshot():
        drift, was_idle = tally.drift(), not following.pending()
    if not any(drift) and not any(_mismatched(_some_portion(), rules)):
        return
    is_sound = True
    for sentence in chain(_misfiled(rules), _mismatched(_all_portions(), rules)):
        is_sound = False
        yield sentence
    if is_sound and was_idle and not following.pending():
        tally.accept(drift)


def repair(faulty_stores: set[str]) -> None:
    """Matches everything again if the deals were at fault, and writes their Parquet files anew."""
    if DEALS in faulty_stores:
        following.rematch()
    if Basis.objects.exists():
        StaleDate.objects.create(date=None)
        with suppress(*damage.SYMPTOMS):  # an event that cannot be read or replaced has a finding of its own
            following.catch_up()
            dataset.catch_up()


def _is_in_force(rules: Rules) -> bool:
    is_current = Basis.objects.exists() and basis.in_force() == rules
    return is_current and not Notice.objects.filter(about=Notice.About.EVERYTHING).exists()


def _misfiled(rules: Rules) -> list[str]:
    """Compares the filed documents with the landed events, and names those that differ."""
    matched, found, proven = Landing.objects.exclude(matched_at=None), [], 0
    progress = matched.aggregate(Max("matched_at"))
    for ids in portions.all_ids(matched, "event_count", total=lanes.DOCUMENTS_AT_A_TIME, rows=5_000):
        events = list(filing.read(LandedEvent.objects.filter(landing__id__among=set(ids)), rules))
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


def _mismatched(some: Iterable[set[str]], rules: Rules) -> Iterator[str]:
    for portion in some:
        if any(_differences(portion, rules)):
            with leases.wait_for(following.FOLLOWER.name):  # a round may have come between the reads
                found = list(_differences(portion, rules))
            yield from found


def _known_lanes() -> QuerySet[Any, Any]:
    return FiledDocument.objects.exclude(lane=None).values_list("lane", flat=True)


def _some_portion() -> Iterator[set[str]]:
    """Yields the portion that begins with a random document's lane, or all if there are few documents."""
    known = _known_lanes()
    if known[_FEW_DOCUMENTS:].exists():
        first = known.filter(id__gte=secrets.token_hex(4)).order_by("id").first() or ""
        yield from islice(lanes.portions(known.filter(lane__gte=first).distinct()), 1)
    else:
        yield from _all_portions()


def _all_portions() -> Iterator[set[str]]:
    known = _known_lanes()
    emptied = ~Exists(known.filter(lane=OuterRef("lane")))
    others = (model._default_manager.filter(emptied).values_list("lane", flat=True) for model in _SENTENCES)
    return chain.from_iterable(lanes.portions(each.distinct()) for each in (known, *others))


def _differences(portion: set[str], rules: Rules) -> Iterator[str]:
    """Leaves out the lanes that wait to be matched, and everything while one that is tied to the others does."""
    stale = StaleLane.objects.values_list("lane", flat=True)
    result = Result(portion.difference(stale.filter(lane__among=portion)), rules.settings())
    if stale.filter(lane__among=result.lanes).exists() or Notice.objects.exists() or not _is_in_force(rules):
        return
    for model, spent, new in result.differences():
        yield from map(_SENTENCES[model].format, sorted(spent.union(row[0] for row in new)))
