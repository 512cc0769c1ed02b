"""A round of the matcher: it files landed events and marks their lanes as stale, then matches stale lanes.

Matching waits while more events do, so a backlog is matched once and not once a round. Each step is one
transaction, and may be killed at any point.
"""

from collections.abc import Collection
from itertools import islice

import pyarrow as pa
from django.db.models import Count, F
from django.utils import timezone

from bunkerflow.database import threads
from bunkerflow.database.snapshot import snapshot
from bunkerflow.runtime.follower import Round
from landing.deals import counterparties
from landing.deals.models import Basis, Break, Deal, FiledDocument, Notice, Placement, Share, StaleDate, StaleLane
from landing.deals.upkeep import basis, lanes, tally
from landing.deals.upkeep.filing import Filing
from landing.deals.upkeep.results import Result
from landing.models import LandedEvent, Landing

PORTIONS = 12
"""So many make a round. Another thread reads or matches the next while one is stored."""
_NOTICES_PER_ROUND = 5_000


def follow(this_round: Round) -> None:
    notices, acts = _notices()
    is_repair = basis.is_outdated() or any(each.about == Notice.About.EVERYTHING for each in notices)
    if is_repair or not basis.is_ours():
        if not basis.kept_by_another().exists():
            with this_round.fenced():
                _start_over(is_repair=is_repair)
                _drop(notices, acts)
        return
    rules = basis.in_force()
    if notices:
        with this_round.fenced():
            _mark(_concerned(notices))
            _drop(notices, acts)
    parts = this_round.parts(lanes.DOCUMENTS_AT_A_TIME)
    for part, filing in threads.ahead(lambda each: Filing(each.ids, rules), parts):
        with part.recording():
            _mark(filing.save())
    if not this_round.more_may_wait:
        # Only this round files documents, so both threads read the same ones.
        portions = islice(lanes.portions(StaleLane.objects.values_list("lane", flat=True)), PORTIONS)
        for _, result in threads.ahead(lambda each: Result(each, rules.settings()), portions):
            with this_round.fenced():
                result.save()
                tally.replace(StaleLane, result.lanes)


def _notices() -> tuple[list[Notice], int]:
    """Returns the first that wait, and the checksum of the acts that they tell of, with all before them."""
    if not Notice.objects.exists():
        return [], 0
    with snapshot():
        return list(Notice.objects.order_by("id")[:_NOTICES_PER_ROUND]), tally.of_acts()


def _start_over(*, is_repair: bool) -> None:
    """Has everything filed and matched again. The deals stay until then, except in a repair, which trusts none."""
    basis.adopt()
    unfiled = 0 if is_repair else tally.of_filed()
    FiledDocument.objects.all().delete()
    if is_repair:
        for model in (Placement, Share, Break, Deal, StaleLane):
            model._default_manager.all().delete()
        lost = LandedEvent.objects.exclude(landing__in=Landing.objects.all()).values_list("landing_id")
        counts, now = lost.annotate(Count("pk")), timezone.now()
        Landing.objects.bulk_create(Landing(id, event_count=count, written_at=now) for id, count in counts)
        StaleDate.objects.create(date=None)
    Landing.objects.exclude(matched_at=None).update(matched_at=None)
    Basis.objects.update(checksum=0 if is_repair else F("checksum") - unfiled)
    _mark(set(Deal.objects.values_list("lane", flat=True).union(Break.objects.values_list("lane", flat=True))))


def _concerned(notices: Collection[Notice]) -> set[str]:
    stale = lanes.lanes_with(id={each.subject for each in notices if each.about == Notice.About.DOCUMENT})
    if names := {str(each.subject) for each in notices if each.about == Notice.About.COUNTERPARTY}:
        naming = Deal.objects.filter(counterparties.dealing_with(names))
        stale.update(naming.values_list("lane", flat=True).distinct())
    return stale


def _mark(stale: set[str]) -> None:
    marked = StaleLane.objects.filter(lane__among=stale).values_list("lane", flat=True)
    tally.replace(StaleLane, set(), pa.table({"lane": sorted(stale.difference(marked))}))


def _drop(notices: Collection[Notice], acts: int) -> None:
    if notices:
        Notice.objects.filter(id__among={each.pk for each in notices}).delete()
        Basis.objects.update(acts_checksum=acts)
