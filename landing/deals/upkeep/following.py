"""Keeps the stored deals equal to a fresh match of the current trades, and says how far behind they are."""

import math
import time

import structlog
from django.db.models import Sum

from bunkerflow.messaging import destinations, outbox, relay
from bunkerflow.runtime.follower import Follower
from bunkerflow.runtime.roles import Worker
from landing.deals.models import Notice, StaleLane
from landing.deals.upkeep import basis, lanes, rounds
from landing.models import Landing

log = structlog.get_logger(__name__)

_SECONDS_BETWEEN_ROUNDS = 0.5
_REST_PER_WORK, _MOST_REST_SECONDS = 8, 5
_ASK_EVERY_SECONDS = 0.05
_SETTLE_WITHIN_SECONDS = 10


def _has_chores() -> bool:
    return Notice.objects.exists() or StaleLane.objects.exists()


FOLLOWER = Follower(
    "deals",
    Landing,
    "matched_at",
    "event_count",
    rounds.PORTIONS * lanes.DOCUMENTS_AT_A_TIME,
    rounds.follow,
    has_chores=lambda: _has_chores() or not basis.is_ours(),
)


def pending() -> int:
    """Counts what the deals do not show yet: events, changed lanes, operators' acts, and a change of configuration.

    Work only moves down this list, and it is read in this order, so 0 misses nothing that was there at the start.
    """
    queued = outbox.waiting(destinations.EVENTS).aggregate(all=Sum("message_count", default=0))["all"]
    changes = Notice.objects.count() + (not basis.is_settled() and Landing.objects.exists())
    landed = FOLLOWER.waiting().aggregate(all=Sum("event_count", default=0))["all"]
    return int(queued + changes + landed + StaleLane.objects.count())


def catch_up(within_seconds: float = math.inf) -> bool:
    """Matches what has been accepted and decided so far, or waits for whoever is at it. Returns whether that is done.

    If a running matcher has another configuration, this waits for its deals.
    """
    deadline = time.monotonic() + within_seconds
    relay.drain(destinations.EVENTS)
    waiting = FOLLOWER.waiting_so_far()
    while True:
        if basis.is_settled() and not (Notice.objects.exists() or waiting.exists() or StaleLane.objects.exists()):
            return True
        if time.monotonic() > deadline:
            return False
        if basis.kept_by_another().exists() or not (FOLLOWER.step() or not (waiting.exists() or _has_chores())):
            time.sleep(_ASK_EVERY_SECONDS)


def settle() -> bool:
    """Catches up for as long as a request can wait. Call it outside any transaction."""
    return catch_up(_SETTLE_WITHIN_SECONDS)


def rematch() -> None:
    """Has all deals made again. Call it in any transaction that changes or deletes landed events."""
    Notice.objects.create(about=Notice.About.EVERYTHING)


def workers() -> list[Worker]:
    keeper, stood_by, rests_until = basis.Keeper(), False, 0.0

    def step() -> bool:
        nonlocal stood_by, rests_until
        stands_by = basis.kept_by_another().exists()
        if stands_by and not stood_by:
            log.warning("matcher_stands_by", detail="A matcher with another configuration is running. Stop it.")
        stood_by = stands_by
        if stands_by:
            return False
        keeper.renew()
        if (started := time.monotonic()) < rests_until:
            return False
        if FOLLOWER.step():
            return True
        # A busy lane is matched whole in every round. Without a rest, that would take a core from the senders.
        rests_until = time.monotonic() + min(_REST_PER_WORK * (time.monotonic() - started), _MOST_REST_SECONDS)
        return False

    return [Worker(FOLLOWER.name, step, _SECONDS_BETWEEN_ROUNDS, keeper.release)]
