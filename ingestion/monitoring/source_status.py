"""How each source is doing, for the console and the metrics."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count
from django.utils import timezone

from ingestion import config
from ingestion.config.source import Source
from ingestion.models import PullCursor, PullRun
from ingestion.monitoring import drift, totals


@dataclass(frozen=True)
class SourceStatus:
    name: str
    settings: Source
    last_success: datetime | None
    """When it was last pulled to its end or, if it is not pulled, last gave a usable record."""
    last_run: PullRun | None
    """The latest pull that has ended."""
    cursor: str
    unacknowledged_drift: int

    @property
    def is_silent(self) -> bool:
        if not (seconds := self.settings.stale_after_seconds):
            return False
        return self.last_success is None or timezone.now() - self.last_success > timedelta(seconds=seconds)


def of_all_sources() -> list[SourceStatus]:
    """Returns the status of every source that is configured or has been heard from, by name."""
    current, heard = config.current(), totals.last_success()
    cursors = dict(PullCursor.objects.values_list("source", "value"))
    drifted = dict(drift.unacknowledged().values_list("source").annotate(Count("id")))
    return [
        SourceStatus(
            name=name,
            settings=current.source(name),
            last_success=_last_whole_pull(name) if current.source(name).pull else heard.get(name),
            last_run=last_run(name) if current.source(name).pull else None,
            cursor=cursors.get(name, ""),
            unacknowledged_drift=drifted.get(name, 0),
        )
        for name in sorted({*current.sources, *heard, *drifted})
    ]


def last_run(source: str) -> PullRun | None:
    return PullRun.objects.filter(source=source).exclude(outcome=PullRun.Outcome.RUNNING).order_by("started_at").last()


def _last_whole_pull(source: str) -> datetime | None:
    run = PullRun.objects.filter(source=source, outcome=PullRun.Outcome.SUCCEEDED).order_by("started_at").last()
    return run.finished_at if run else None
