"""Who runs the scheduled jobs: Celery while it is at work, and otherwise `serve`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import structlog
from django.conf import settings
from django.utils import timezone

from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.runtime import counters, roles
from bunkerflow.runtime.leases import LeaseLost
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.roles import Job, Worker

log = structlog.get_logger(__name__)

_CELERY_RUNS = "celery_runs"
_MISSED_TURNS = 2


def run_for_celery(name: str, prepare: Callable[[], None] = lambda: None) -> None:
    """Runs one job, after `prepare`. An outage is only logged: the job's next turn is its retry."""
    with structlog.contextvars.bound_contextvars(worker=name):
        job = next((job for job in roles.all_jobs() if job.name == name), None)
        if job is None:
            log.error("job_unknown", detail="Beat and this worker have different configurations. Restart both.")
            return
        try:
            prepare()
            counters.add(_CELERY_RUNS, {(name,): 1})
            job.run()
        except (Outage, LeaseLost, *DATABASE_AWAY) as error:
            log.error("worker_failed", error=describe(error))


def workers() -> list[Worker]:
    """Returns the jobs as workers, for `serve`.

    With Redis they only stand in, so that forgetting or losing Celery stops no pull.
    """
    jobs = roles.all_jobs()
    if settings.REDIS_URL:
        jobs = [replace(job, run=partial(_stand_in, job)) for job in jobs]
    return [job.as_worker() for job in jobs]


def _stand_in(job: Job) -> None:
    runs = counters.totals(_CELERY_RUNS).get((job.name,))
    if not runs or (timezone.now() - runs.updated_at).total_seconds() > _MISSED_TURNS * job.every_seconds:
        log.info("standing_in_for_celery")
        job.run()
