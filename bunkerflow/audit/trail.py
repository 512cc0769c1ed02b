"""Records acts. Call it inside the transaction that makes the change; the sealer then makes each a leaf."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS
from django.utils import timezone

from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext
from bunkerflow.database import sql

COMMAND_LINE, SYSTEM = "command line", "bunkerflow"
"""The actors of what no user or key does."""

_COLUMNS = ["at", "actor", "action", "reason", "subject", "before", "after", "record_id"]


class Change(NamedTuple):
    subject: str
    before: Any
    after: Any
    record_id: str = ""


def record(
    actor: str,
    action: str,
    subject: str,
    *,
    before: Any = None,
    after: Any = None,
    reason: str = "",
    record_id: str = "",
    using: str = DEFAULT_DB_ALIAS,
) -> AuditEntry:
    """Records one act.

    `subject` names the thing, as in "dead letter 7". `before` and `after` are anything that has a JSON form.
    """
    [row] = _rows(actor, action, reason, [Change(subject, before, after, record_id)])
    return AuditEntry.objects.using(using).create(**dict(zip(_COLUMNS, row, strict=True)))


def record_many(actor: str, action: str, changes: Iterable[Change], *, reason: str = "") -> None:
    sql.insert(AuditEntry, _COLUMNS, _rows(actor, action, reason, changes))


def _rows(actor: str, action: str, reason: str, changes: Iterable[Change]) -> list[sql.Row]:
    shared = timezone.now(), actor, action, reason.encode(errors="backslashreplace").decode()
    return [(*shared, subject, _json(before), _json(after), record_id) for subject, before, after, record_id in changes]


def _json(value: Any) -> str:
    return jsontext.dumps(value).decode()
