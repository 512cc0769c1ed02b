"""`celery -A bunkerflow worker` and `celery -A bunkerflow beat`. Nothing else imports this.

Celery only wakes the jobs up. Their state is in the database, so a task that is lost or doubled does no harm.
"""

import os
import ssl
import sys
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

import django
from celery import Celery, signals
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from bunkerflow.messaging.transports import redis
from bunkerflow.runtime import roles
from bunkerflow.runtime.hooks import Lazy

if TYPE_CHECKING:
    import bunkerflow.messaging.routes
    import bunkerflow.runtime.schedule
else:  # Celery imports this module before Django's models can be
    bunkerflow = Lazy("bunkerflow")

os.environ["DJANGO_SETTINGS_MODULE"] = "bunkerflow.settings"
app = Celery("bunkerflow")

_STOP_WITHIN_SECONDS = 5

_join_once = cache(bunkerflow.messaging.routes.join)


@app.task(name="bunkerflow.run_job")
def run_job(name: str) -> None:
    bunkerflow.runtime.schedule.run_for_celery(name, prepare=_join_once)


def configuration() -> dict[str, Any]:
    # Left to itself, Celery would look for RabbitMQ on this machine.
    if not settings.REDIS_URL.startswith(("redis://", "rediss://")):
        raise ImproperlyConfigured(
            "Celery needs REDIS_URL, such as redis://localhost:6379/0. Without Redis, `serve` runs the schedule."
        )
    jobs = roles.all_jobs()
    return {
        "broker_url": settings.REDIS_URL,
        "broker_transport": f"{redis.__name__}:Transport",
        "broker_transport_options": redis.OPTIONS,
        # Given no TLS option, Celery would accept any certificate. Those in the URL take the place of this one.
        "broker_use_ssl": settings.REDIS_URL.startswith("rediss://") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "task_default_queue": "bunkerflow",
        "task_ignore_result": True,
        # A late acknowledgement would start a long pull again once Redis's visibility timeout had passed.
        "task_acks_late": False,
        "worker_prefetch_multiplier": 1,
        # Jobs mostly wait. Each has a thread, and one for a turn that finds its lease held, so none delays another.
        "worker_pool": "threads",
        "worker_concurrency": 2 * len(jobs),
        # The default scheduler keeps a state file in the working directory.
        "beat_scheduler": "celery.beat:Scheduler",
        "beat_schedule": {job.name: _entry(job) for job in jobs},
    }


def _entry(job: roles.Job) -> dict[str, Any]:
    every = timedelta(seconds=job.every_seconds)
    return {
        "task": run_job.name,
        "args": [job.name],
        "schedule": every,
        "last_run_at": datetime.now(UTC) - every,  # due at once, or each restart would put it off
        "options": {"expires": job.every_seconds},  # turns must not pile up while the workers are away
    }


@app.add_defaults
def _checked_configuration() -> dict[str, Any]:
    try:
        django.setup()
        checks.run_checks(tags=["bunkerflow"])
        return configuration()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")


@signals.setup_logging.connect
def _keep_logging(**kwargs: Any) -> None:
    """Having a receiver stops Celery from taking over the root logger."""


@signals.worker_shutting_down.connect
def _stop_in_time(**kwargs: Any) -> None:
    """Celery would wait for a job however long it took. Abandoning one is as safe as a crash."""
    timer = threading.Timer(_STOP_WITHIN_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()
