"""The two ways in which a sealed record may rightly leave the database. Each is an act that names the leaves.

Call these in the transaction that removes the records.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from bunkerflow.audit import trail
from bunkerflow.audit.kinds import Kind
from bunkerflow.audit.models import AuditEntry, Log, Position

PRUNE, WITHDRAW = "prune", "withdraw"


def prune(kind: Kind, ids: Iterable[str], by: str, reason: str) -> None:
    """Records that these are dropped for their age. Their leaves and proofs stay."""
    _record(PRUNE, kind, ids, by, reason)


def withdraw(kind: Kind, ids: Iterable[str], by: str, reason: str) -> None:
    """Records that these give up their ids, so that other records can be sealed under them. Hold the sealer's lease."""
    Position.objects.filter(name__among=_record(WITHDRAW, kind, ids, by, reason)).delete()


def of(log: Log) -> Iterator[tuple[int, str, str]]:
    """Yields the index, the name and the action of each leaf whose record has left."""
    acts = AuditEntry.objects.filter(subject=_subject(log), action__in=[PRUNE, WITHDRAW])
    for action, before in acts.values_list("action", "before").iterator(20):
        with suppress(msgspec.DecodeError):  # such an act excuses nothing
            yield from ((at, name, action) for name, at in msgspec.json.decode(before, type=dict[str, int]).items())


def _record(action: str, kind: Kind, ids: Iterable[str], by: str, reason: str) -> set[str]:
    indexes = dict(Position.objects.filter(name__among=set(map(kind.leaf_name, ids))).values_list("name", "index"))
    if indexes:
        trail.record(by, action, _subject(Log.objects.latest("id")), before=indexes, reason=reason)
    return set(indexes)


def _subject(log: Log) -> str:
    return f"leaves of {log.origin}"
