"""How each source is doing, for the console and the metrics."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Min
from django.utils import timezone

from bunkerflow.messaging.models import DeadLetter
from ingestion import config
from ingestion.config.source import Source
from ingestion.models import PullCursor, PullRun
from ingestion.monitoring import drift, pull_status, totals


@dataclass(frozen=True)
class SourceStatus:
    name: str
    settings: Source
    last_success: datetime | None
    """When it was last pulled to its end or, if it is not pulled, last gave a usable record."""
    last_usable: datetime | None
    """When it last gave a record that was not rejected."""
    last_rejection: datetime | None
    last_refused_file: datetime | None
    """In its watched folder."""
    last_run: PullRun | None
    """The latest pull that has ended."""
    cursor: str
    unacknowledged_drift: int

    @property
    def is_silent(self) -> bool:
        if not (seconds := self.settings.stale_after_seconds):
            return False
        return self.last_success is None or timezone.now() - self.last_success > timedelta(seconds=seconds)

    @property
    def is_pull_failing(self) -> bool:
        return self.last_run is not None and self.last_run.outcome != PullRun.Outcome.SUCCEEDED

    @property
    def is_all_rejected(self) -> bool:
        """Whether its latest records were all rejected."""
        return self._is_latest(self.last_rejection)

    @property
    def is_file_refused(self) -> bool:
        return self._is_latest(self.last_refused_file)

    @property
    def is_failing(self) -> bool:
        return self.is_pull_failing or self.is_all_rejected or self.is_file_refused

    def failing_since(self) -> datetime | None:
        """When the present run of failures began. None too if no new letter or failed pull tells."""
        failed = pull_status.first_failure(self.name) if self.is_pull_failing else None
        moments = [failed.started_at if failed else None, self._first_rejection() if self.is_all_rejected else None]
        return min(filter(None, moments), default=None)

    def _is_latest(self, trouble: datetime | None) -> bool:
        return trouble is not None and (self.last_usable is None or trouble > self.last_usable)

    def _first_rejection(self) -> datetime | None:
        letters = DeadLetter.objects.filter(source=self.name)
        if self.last_usable:
            letters = letters.filter(first_seen_at__gt=self.last_usable)
        first: datetime | None = letters.aggregate(first=Min("first_seen_at"))["first"]
        return first


def of_all_sources() -> list[SourceStatus]:
    """Returns the status of every source that is configured or has been heard from, by name."""
    current, usable, rejected = config.current(), totals.last_success(), totals.last_rejection()
    refused = totals.last_refused_file()
    cursors = dict(PullCursor.objects.values_list("source", "value"))
    drifted = dict(drift.unacknowledged().values_list("source").annotate(Count("id")))
    return [
        SourceStatus(
            name=name,
            settings=current.source(name),
            last_success=pull_status.last_success(name) if current.source(name).pull else usable.get(name),
            last_usable=usable.get(name),
            last_rejection=rejected.get(name),
            last_refused_file=refused.get(name),
            last_run=pull_status.last_ended(name) if current.source(name).pull else None,
            cursor=cursors.get(name, ""),
            unacknowledged_drift=drifted.get(name, 0),
        )
        for name in sorted({*current.sources, *usable, *rejected, *drifted} - {""})
    ]
