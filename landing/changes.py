"""Landed events in one order that only ever grows at its end, so that a reader who keeps a position misses none.

Ids cannot give that order, since a lower one may commit after a higher one. So a follower lists each landing once it
has committed, under a time later than any before. Landing itself waits for nothing.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple
from uuid import UUID

import msgspec
from django.db.models import Max, Q, QuerySet

from bunkerflow.database import clock, portions
from bunkerflow.runtime.follower import Follower, Round
from landing.models import LandedEvent, Landing

_PAST_EVERY_REVISION = 2**31 - 1
_EVENTS_PER_ROUND = 1_000_000


class Position(msgspec.Struct, frozen=True, order=True, array_like=True):
    """A place in the order. Within a landing, a trade's revisions come in theirs."""

    listed_at: Annotated[datetime, msgspec.Meta(tz=True)] = datetime(1970, 1, 1, tzinfo=UTC)
    landing_id: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] = 0
    revision: Annotated[int, msgspec.Meta(ge=0, le=_PAST_EVERY_REVISION)] = 0
    event_id: UUID = UUID(int=0)

    def __str__(self) -> str:
        return urlsafe_b64encode(msgspec.msgpack.encode(self)).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> "Position":
        """Raises `ValueError`."""
        try:
            position = msgspec.msgpack.decode(urlsafe_b64decode(f"{text}=="), type=cls)
            if position.listed_at.tzinfo is UTC and str(position) == text:
                return position
        except msgspec.DecodeError:
            pass
        raise ValueError("not a position")

    @property
    def behind(self) -> Q:
        """Selects the events of its own landing that come before it."""
        earlier = Q(revision__lt=self.revision) | Q(revision=self.revision, event_id__lte=self.event_id)
        return Q(landing_id=self.landing_id) & earlier

    def is_ours(self) -> bool:
        """Whether this database has the history that led here. Another, or an older copy of this one, has not."""
        return self == START or Landing.objects.filter(id=self.landing_id, listed_at=self.listed_at).exists()


START = Position()


class Changes(NamedTuple):
    events: list[LandedEvent]
    next: Position


def read(after: Position, limit: int, *narrowing: Q) -> Changes:
    """Returns the next events. Fewer than `limit` means that no other had landed when this was called."""
    FOLLOWER.catch_up()
    found: list[LandedEvent] = []
    while landings := _landings_from(after, limit):
        events = LandedEvent.objects.filter(*narrowing, landing__id__among=set(landings))
        if landings.get(after.landing_id) == after.listed_at:
            events = events.exclude(after.behind)
        found += events.order_by("landing__listed_at", "landing_id", "revision", "event_id")[: limit - len(found)]
        if len(found) == limit:
            last = found[-1]
            return Changes(found, Position(landings[last.landing_id], last.landing_id, last.revision, last.event_id))
        after = max(Position(listed_at, id, _PAST_EVERY_REVISION) for id, listed_at in landings.items())
    return Changes(found, after)


def end() -> Position:
    """Returns the position after all that has landed."""
    FOLLOWER.catch_up()
    last = _listed().only("listed_at").last()
    return Position(last.listed_at, last.id, _PAST_EVERY_REVISION) if last else START


def before(moment: datetime) -> Position | None:
    """Returns the position before all that has landed since then, if anything has."""
    FOLLOWER.catch_up()
    first = _listed().filter(landed_at__gte=moment).only("listed_at").first()
    return Position(first.listed_at, first.id) if first else None


def landings_after(position: Position) -> QuerySet[Landing]:
    """Returns the listed landings that have not been read to their end, in order."""
    first_id = position.landing_id + (position.revision == _PAST_EVERY_REVISION)
    return _listed().filter(listed_at__gte=position.listed_at).exclude(listed_at=position.listed_at, id__lt=first_id)


def _listed() -> QuerySet[Any]:
    return Landing.objects.filter(listed_at__isnull=False).order_by("listed_at", "id")


def _landings_from(position: Position, events: int) -> dict[int, datetime]:
    ids = portions.first(landings_after(position), "event_count", total=events, rows=events).ids
    return dict(_listed().filter(id__among=ids).values_list("id", "listed_at")) if ids else {}


def _list(this_round: Round) -> None:
    with this_round.fenced():  # which also makes rounds commit one after another
        latest = _listed().aggregate(latest=Max("listed_at", default=START.listed_at))["latest"]
        listed_at = max(clock.now(), latest + timedelta(microseconds=1))
        FOLLOWER.waiting().filter(id__among=this_round.ids).update(listed_at=listed_at)


FOLLOWER = Follower("changes", Landing, "listed_at", "event_count", _EVENTS_PER_ROUND, _list)
"""It has no worker: whoever reads has it catch up first."""
