"""Lets threads that arrive together share one transaction, whose cost hardly depends on its size."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONGEST_PAUSE_SECONDS = 0.05


@dataclass
class _Group(Generic[Item, Result]):
    items: list[Item] = field(default_factory=list)
    callers: int = 0
    results: Sequence[Result] = ()
    error: BaseException | None = None
    done: threading.Event = field(default_factory=threading.Event)


class GroupCommit(Generic[Item, Result]):
    """Commits the items of concurrent callers together. While one group is being committed, the next one gathers.

    Busy callers come straight back, so a group waits for as many as were last seen, though no longer than a commit
    takes. Otherwise they would split into two groups that take turns. A caller who is alone waits for nothing.
    """

    def __init__(self, commit: Callable[[list[Item]], Sequence[Result]]) -> None:
        """`commit` returns one result per item, in order."""
        self._commit = commit
        self._gathering: _Group[Item, Result] = _Group()
        self._joining = threading.Condition()
        self._expected_callers, self._pause = 0, 0.0
        self._committing = threading.Lock()

    def submit(self, items: Sequence[Item]) -> Sequence[Result]:
        """Returns once the items are committed, or raises what their group's commit raised.

        Another thread may do the work, so never call this inside a transaction.
        """
        if not items:
            return ()
        with self._joining:
            group, start = self._gathering, len(self._gathering.items)
            group.items += items
            group.callers += 1
            if group.callers >= self._expected_callers:
                self._joining.notify()
        if start == 0:
            self._lead(group)
        group.done.wait()
        if group.error:
            raise group.error
        return group.results[start : start + len(items)]

    def _lead(self, group: _Group[Item, Result]) -> None:
        with self._committing:
            with self._joining:
                self._joining.wait_for(lambda: group.callers >= self._expected_callers, self._pause)
                self._gathering = _Group()
            started = time.monotonic()
            try:
                group.results = self._commit(group.items)
            except BaseException as error:
                group.error = error
            with self._joining:
                self._expected_callers = group.callers + self._gathering.callers
                self._pause = min(time.monotonic() - started, _LONGEST_PAUSE_SECONDS)
            group.done.set()
