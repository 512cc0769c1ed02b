"""The background work that the apps contribute."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bunkerflow.runtime.hooks import Hook


@dataclass(frozen=True)
class Worker:
    """A step that is repeated for as long as the process lives.

    `step` returns whether more work may be waiting, and must return within a few seconds, since a stop waits
    for it. If it raises, it is called again after a back-off, so it must leave nothing half done.
    """

    name: str
    step: Callable[[], bool]
    idle_seconds: float
    close: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Job:
    """Work on a schedule. A run that is lost or doubled must do no harm."""

    name: str
    run: Callable[[], object]
    every_seconds: float

    def as_worker(self) -> Worker:
        def step() -> bool:
            self.run()
            return False

        return Worker(self.name, step, self.every_seconds)


workers: Hook[Callable[[], Iterable[Worker]]] = Hook()
jobs: Hook[Callable[[], Iterable[Job]]] = Hook()
# Each finishes the backlog of one step after landing, for a command that must not return before that.
catch_ups: Hook[Callable[[], None]] = Hook()
# The workers that do the same while the command is still at work.
alongside: Hook[Callable[[], Iterable[Worker]]] = Hook()
# Each runs once as a process starts, after migrating, unless the process changes nothing.
starts: Hook[Callable[[], None]] = Hook()


def all_workers() -> list[Worker]:
    return [worker for provide in workers for worker in provide()]


def all_jobs() -> list[Job]:
    return [job for provide in jobs for job in provide()]


def catch_up() -> None:
    """In loopback mode, returns once all that was accepted so far is in the query store and the lake."""
    for finish in catch_ups:
        finish()
