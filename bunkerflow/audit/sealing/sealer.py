"""Follows every kind of record into the log. One process at a time does, and no writer waits for it."""

from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from django.db.models import QuerySet

from bunkerflow.audit import kinds, tree
from bunkerflow.audit.kinds import Kind
from bunkerflow.audit.models import Log, Position
from bunkerflow.audit.sealing import signing, vault
from bunkerflow.database import threads
from bunkerflow.runtime import leases
from bunkerflow.runtime.follower import Follower, Round
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.roles import Worker

logger = structlog.get_logger(__name__)

LEASE = "seal"
_PARTS = 6
"""So many transactions make a round, which ends with a checkpoint."""


def follower(kind: Kind) -> Follower:
    return Follower(
        LEASE,
        kind.backlog,
        done_at="sealed_at",
        size=kind.size,
        size_per_round=_PARTS * kind.size_per_transaction,
        follow=partial(_seal, kind),
        has_chores=signing.is_due,
    )


def step() -> bool:
    """Does a round of each kind, and returns whether more may be waiting."""
    return any([follower(kind).step() for kind in kinds.registered])  # noqa: C419 (each must have its turn)


def workers() -> list[Worker]:
    return [Worker(LEASE, step, idle_seconds=1)]


def begin() -> None:
    """Signs a new installation's first checkpoint, so that its keys can be asked for at once."""
    if not Log.objects.exists():
        with suppress(Outage), leases.hold(LEASE) as lease:  # the worker meets the outage again, and reports it
            if lease:
                signing.open_log()
                signing.sign()


def catch_up() -> None:
    """Returns once all that was committed is under a checkpoint. Call it outside a transaction.

    Raises `signing.Stopped`.
    """
    for kind in kinds.registered:
        follower(kind).catch_up()


def catch_up_if_able(kind: Kind) -> None:
    """Seals what waits of this kind, unless this process lacks the key or sealing has stopped."""
    with suppress(Outage):
        if kind.waiting().exists() and (log := Log.current()) and vault.signers(log.key_name):
            follower(kind).catch_up()


def _seal(kind: Kind, this_round: Round) -> None:
    def records(part: Round) -> QuerySet[Any]:
        return kind.records(**{f"{kind.backlog_id}__in": part.ids})

    log, parts = signing.open_log(), this_round.parts(kind.size_per_transaction)
    for part, leaves in threads.ahead(lambda each: kind.read(records(each)), parts):
        # What was landed again keeps its first leaf. A row that comes round again is also how one might slip one in.
        if passed_over := set(Position.objects.filter(name__among=set(leaves)).values_list("name", flat=True)):
            passed_over |= set(map(kind.leaf_name, kind.unaccounted(records(part))))
        if unreadable := [name for name, leaf in leaves.items() if not leaf]:
            detail = "They cannot be read. Run `bunkerflow reconcile`."
            logger.error("not_sealed", records=unreadable[:10], detail=detail)
        with part.recording():
            tree.append(log, {name: leaf for name, leaf in leaves.items() if leaf and name not in passed_over})
    signing.sign()
