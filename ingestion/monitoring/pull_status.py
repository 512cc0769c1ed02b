"""What the recorded runs of a pulled source say about it."""

from datetime import datetime
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, QuerySet, TextField, Value, When
from django.db.models.functions import Concat, Now

from bunkerflow.runtime.models import Lease
from ingestion.models import PullRun

LEASE_PREFIX = "pull "
ABANDONED = "Its process stopped or lost the database. The cursor did not move."

Outcome = PullRun.Outcome


def runs() -> QuerySet[Any]:
    """All runs, each with a `state`: its outcome, but interrupted if it says running and its lease has run out.

    A process that is killed records nothing, and only the source's next run puts its record right.
    """
    name = Concat(Value(LEASE_PREFIX), OuterRef("source"), output_field=TextField())
    is_held = Exists(Lease.objects.filter(name=name, expires_at__gt=Now()))
    abandoned = When(~is_held, outcome=Outcome.RUNNING, then=Value(Outcome.INTERRUPTED.value))
    return PullRun.objects.annotate(state=Case(abandoned, default=F("outcome"))).order_by("started_at")


def last_ended(source: str) -> PullRun | None:
    run = runs().filter(source=source).exclude(state=Outcome.RUNNING).last()
    if run and run.state != run.outcome:
        run.outcome, run.message = run.state, ABANDONED
    return run


def under_way() -> dict[str, PullRun]:
    return {run.source: run for run in runs().filter(outcome=Outcome.RUNNING, state=Outcome.RUNNING)}


def last_success(source: str) -> datetime | None:
    run = runs().filter(source=source, outcome=Outcome.SUCCEEDED).last()
    return run.finished_at if run else None


def first_failure(source: str) -> PullRun | None:
    """The first of the runs that have ended since the last success."""
    ended = runs().filter(source=source).exclude(state=Outcome.RUNNING)
    success = ended.filter(outcome=Outcome.SUCCEEDED).last()
    return (ended.filter(started_at__gt=success.started_at) if success else ended).first()
