"""What follows landing, such as the lake writer: its progress, its lease, catching up, and holding back `prune`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import Expression, Max, Model, QuerySet
from django.utils import timezone

from bunkerflow.database import portions
from bunkerflow.runtime import leases
from bunkerflow.runtime.hooks import Hook
from bunkerflow.runtime.leases import HeldLease
from bunkerflow.runtime.roles import Worker

_ROWS_PER_ROUND = 5_000
_ASK_EVERY_SECONDS = 0.1


@dataclass(frozen=True)
class Follower:
    """Works through the rows of a table in rounds, each row once, in one process at a time.

    Its progress is a time on each row, never a cursor on the id, since a lower id may commit after a higher one.
    So a new follower starts with the whole of history, as its column starts out null.
    """

    name: str
    model: type[Model]
    done_at: str
    """The column that it sets on each row that it has followed."""
    size: str | Expression
    """The column that says how much work a row is."""
    size_per_round: int
    follow: Callable[["Round"], object]
    """Does one round's work. It may be given the same rows again, until it has entered `Round.recording`."""
    has_chores: Callable[[], bool] = lambda: False
    """Whether a round is due although no row waits."""
    holds_back_prune: bool = False

    def waiting(self) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{self.done_at: None}).order_by("id")

    def waiting_so_far(self) -> QuerySet[Any]:
        """Leaves out whatever comes from now on."""
        last = self.model._default_manager.aggregate(last=Max("id"))["last"]
        return self.waiting().none() if last is None else self.waiting().filter(id__lte=last)

    def next_round(self, lease: HeldLease) -> "Round":
        return Round(
            self, lease, *portions.first(self.waiting(), self.size, total=self.size_per_round, rows=_ROWS_PER_ROUND)
        )

    def step(self) -> bool:
        """Does one round, unless another process is at it. Returns whether more may be waiting."""
        if not (self.waiting().exists() or self.has_chores()):
            return False
        with leases.hold(self.name) as lease:
            if lease is None:
                return False
            self.follow(this_round := self.next_round(lease))
            return this_round.more_may_wait or self.has_chores()

    def catch_up(self) -> None:
        """Returns once all that was waiting has been followed, here or by whoever holds the lease."""
        waiting = self.waiting_so_far()
        while waiting.exists() or self.has_chores():
            if not self.step() and (waiting.exists() or self.has_chores()):
                time.sleep(_ASK_EVERY_SECONDS)

    def as_worker(self, idle_seconds: float = 1) -> Worker:
        return Worker(self.name, self.step, idle_seconds)


@dataclass(frozen=True)
class Round:
    follower: Follower
    lease: HeldLease
    ids: list[int]
    more_may_wait: bool

    def parts(self, size: int) -> list["Round"]:
        """Divides the round into some of about this size, each of which is recorded by itself."""
        parts, done = defaultdict(list), 0
        for id, work in self.follower.waiting().filter(id__among=self.ids).values_list("id", self.follower.size):
            parts[done // size].append(id)
            done += work
        return [replace(self, ids=ids) for ids in parts.values()]

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """Opens a transaction that commits only under the lease. Raises `LeaseLost`."""
        with transaction.atomic():
            self.lease.confirm()
            yield

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Opens the transaction that records the round's work, and marks its rows as followed. Raises `LeaseLost`."""
        with self.fenced():
            yield
            self.follower.waiting().filter(id__among=self.ids).update(**{self.follower.done_at: timezone.now()})


followers: Hook[Follower] = Hook()


def held_back(model: type[Model]) -> Iterator[QuerySet[Any]]:
    """Yields the ids of the rows that a follower still needs `prune` to leave whole."""
    return (each.waiting().values("id") for each in followers if each.model is model and each.holds_back_prune)
