"""The scheduled reconciliation and pruning."""

from datetime import timedelta

import msgspec
import structlog
from django.conf import settings
from django.utils import timezone

from bunkerflow.runtime import leases
from bunkerflow.runtime.roles import Job
from landing import retention
from landing.lake import writer
from landing.models import Reconciliation
from landing.reconcile import check, rota

log = structlog.get_logger(__name__)

_RECONCILE_EVERY = timedelta(hours=1)


def jobs() -> list[Job]:
    # Asked often and answered from the database, so that restarts neither skip nor repeat a reconciliation.
    return [Job("reconcile", reconcile_if_due, 300), Job("prune", prune, 6 * 3600)]


def reconcile_if_due() -> None:
    now = timezone.now()
    if Reconciliation.objects.filter(finished_at__range=(now - _RECONCILE_EVERY, now + _RECONCILE_EVERY)).exists():
        return
    with leases.hold(writer.UPKEEP) as lease:
        if lease:
            with check.judged(rota.next_dates()) as sheet:
                log.info("reconciled", accepted=sheet.accepted(), discrepancies=sheet.count("findings"))


def prune() -> None:
    dropped = msgspec.structs.asdict(retention.prune(settings.BUNKERFLOW_RETENTION_DAYS))
    if any(dropped.values()):
        log.info("pruned", **dropped)
