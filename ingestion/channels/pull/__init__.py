"""Records fetched from a source's HTTP API: on a schedule, at a command, or at a click.

`wire` and `client` make the calls, `pages` and `paging` find the records, `signs` and `tally` tell whether they are
all there, `cursor` says where to start, `missing` finds the rows that have gone, and `runs` stores what `feed` yields.
"""

import threading
import time
from concurrent.futures import Future
from contextlib import closing, suppress
from copy import copy
from functools import partial

import structlog
from django.db import connection
from django.utils import timezone

from bunkerflow.contract.events import Channel
from bunkerflow.runtime import leases
from bunkerflow.runtime.roles import Job
from ingestion import config
from ingestion.channels.pull import runs
from ingestion.channels.pull.errors import PullError, PullUnderWay
from ingestion.channels.pull.feed import Feed
from ingestion.channels.pull.missing import MissingRows
from ingestion.models import PullRun
from ingestion.monitoring import pull_status
from ingestion.pipeline.preview.dry_run import Preview

__all__ = ["PullError", "dry_run", "jobs", "pull", "start"]

log = structlog.get_logger(__name__)

_ASK_EVERY_SECONDS = 0.25


def pull(source: str, started_by: str, since: str | None = None, watcher: runs.Watcher = runs.unwatched) -> PullRun:
    """Runs one pull, to its end. Raises `PullError` only if none could begin.

    It waits long enough for the lease of a pull that was killed to run out.
    """
    deadline = time.monotonic() + leases.TERM.total_seconds() + _ASK_EVERY_SECONDS
    while True:
        is_last_try = time.monotonic() > deadline
        try:
            with runs.begin(source, started_by, since) as run:
                return run.read_to_the_end(watcher)
        except PullUnderWay:
            if is_last_try:
                raise
        time.sleep(_ASK_EVERY_SECONDS)


def start(source: str, started_by: str) -> PullRun:
    """Returns once a run has begun in the background. Raises `PullError` if none could."""
    begun: Future[PullRun] = Future()

    def work() -> None:
        try:
            with runs.begin(source, started_by) as run:
                begun.set_result(copy(run.record))
                run.read_to_the_end()
        except Exception as error:
            if begun.done():
                log.exception("pull_failed", source=source)
            else:
                begun.set_exception(error)
        finally:
            connection.close()

    threading.Thread(target=work, name=f"pull {source}", daemon=True).start()
    return begun.result()


def dry_run(source: str, since: str | None = None) -> Preview:
    """Returns what `pull` would do now. Raises `PullError` if the source cannot be read to its end."""
    feed = Feed(source, since)
    with closing(Preview(source, Channel.BATCH)) as preview, closing(MissingRows(feed)) as missing:
        for portion in feed.portions("", looks_twice=False):
            missing.note([result.candidate for result in preview.add(portion.records)])
            if feed.cursor:
                feed.cursor.note(portion.records)
        for cancellations in missing.cancellations("", portion.visit.number) if feed.tells_missing_rows else ():
            preview.add(cancellations)
    if feed.cursor and feed.cursor.warning:
        log.warning("pull_rehearsed", source=source, detail=feed.cursor.warning)
    return preview


def jobs() -> list[Job]:
    return [
        Job(f"pull {name}", partial(_on_schedule, name), source.pull.every_seconds)
        for name, source in config.current().sources.items()
        if source.pull
    ]


def _on_schedule(source: str) -> None:
    """Pulls a source whose turn has come.

    A failed run waits for its next turn: quicker tries with a wrong password could lock the account.
    """
    last = pull_status.last_ended(source)
    if last and last.retry_at and last.retry_at > timezone.now():
        return
    with suppress(PullUnderWay), runs.begin(source, "schedule") as run:
        run.read_to_the_end()
