"""A round of the matcher: it files landed events and marks their lanes as stale, then matches stale lanes.

Matching waits while more events do, so a backlog is matched once and not once a round. Each step is one
transaction, and may be killed at any point.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from django.db import connections
from django.db.models import Count, Q
from django.utils import timezone

from bunkerflow.database import sql
from bunkerflow.runtime.follower import Round
from landing.deals.models import Break, Deal, FiledDocument, Notice, Placement, Share, StaleDate, StaleLane
from landing.deals.upkeep import basis, lanes
from landing.deals.upkeep.filing import Filing
from landing.deals.upkeep.results import Result
from landing.models import LandedEvent, Landing

_NOTICES_PER_ROUND = 5_000
_PORTIONS_PER_ROUND = 6


def follow(this_round: Round) -> None:
    notices = list(Notice.objects.order_by("id")[:_NOTICES_PER_ROUND])
    is_repair = any(each.about == Notice.About.EVERYTHING for each in notices)
    if is_repair or not basis.is_ours():
        if not basis.kept_by_another().exists():
            with this_round.fenced():
                _start_over(is_repair=is_repair)
                _drop(notices)
        return
    if this_round.ids or notices:
        filing = Filing(LandedEvent.objects.filter(landing__id__among=set(this_round.ids)))
        stale = filing.stale_lanes | _concerned(notices)
        with this_round.recording():
            filing.save()
            _mark(stale)
            _drop(notices)
        del filing
    if not this_round.more_may_wait:
        _match_stale(this_round)


def _match_stale(this_round: Round) -> None:
    """Matches some portions of the stale lanes. Another thread matches the next while one is stored.

    Only this round files documents, so both threads read the same ones.
    """
    stale = StaleLane.objects.values_list("lane", flat=True)
    portion = lanes.portion(stale)
    if not portion:
        return
    result = Result(portion)
    with ThreadPoolExecutor(1, "match") as thread:
        try:
            for to_come in reversed(range(_PORTIONS_PER_ROUND)):
                portion = lanes.portion(stale.filter(lane__gt=portion[-1])) if to_come else []
                coming = thread.submit(Result, portion) if portion else None
                with this_round.fenced():
                    result.save()
                    StaleLane.objects.filter(lane__among=result.lanes).delete()
                if not coming:
                    return
                result = coming.result()
        finally:
            thread.submit(connections.close_all)


def _start_over(*, is_repair: bool) -> None:
    """Has everything filed and matched again. The deals stay until then, except in a repair, which trusts none."""
    basis.adopt()
    for model in [FiledDocument, *([Placement, Share, Break, Deal] if is_repair else [])]:
        model._default_manager.all().delete()
    if is_repair:
        lost = LandedEvent.objects.exclude(landing__in=Landing.objects.all()).values_list("landing_id")
        counts, now = lost.annotate(Count("pk")), timezone.now()
        Landing.objects.bulk_create(Landing(id, event_count=count, written_at=now) for id, count in counts)
        StaleDate.objects.create(date=None)
    Landing.objects.exclude(matched_at=None).update(matched_at=None)
    _mark(set(Deal.objects.values_list("lane", flat=True).union(Break.objects.values_list("lane", flat=True))))


def _concerned(notices: Collection[Notice]) -> set[str]:
    stale = lanes.lanes_with(id={each.subject for each in notices if each.about == Notice.About.DOCUMENT})
    if names := {each.subject for each in notices if each.about == Notice.About.COUNTERPARTY}:
        naming = Deal.objects.filter(Q(shares__customer_key__among=names) | Q(shares__supplier_key__among=names))
        stale.update(naming.values_list("lane", flat=True).distinct())
    return stale


def _mark(stale: set[str]) -> None:
    marked = StaleLane.objects.filter(lane__among=stale).values_list("lane", flat=True)
    sql.insert(StaleLane, ["lane"], [(lane,) for lane in stale.difference(marked)])


def _drop(notices: Collection[Notice]) -> None:
    if notices:
        Notice.objects.filter(id__among={each.pk for each in notices}).delete()
