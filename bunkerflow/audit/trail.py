"""Writes the audit log. Call it inside the transaction that makes the change."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.utils import timezone

from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext
from bunkerflow.database import sql


class Change(NamedTuple):
    subject: str
    before: Any
    after: Any


def record(actor: str, action: str, subject: str, *, before: Any = None, after: Any = None) -> None:
    """`subject` names the thing, as in "dead letter 7". `before` and `after` are anything that has a JSON form."""
    record_many(actor, action, [Change(subject, before, after)])


def record_many(actor: str, action: str, changes: Iterable[Change]) -> None:
    now = timezone.now()
    rows = [(now, actor, action, subject, _json(before), _json(after)) for subject, before, after in changes]
    sql.insert(AuditEntry, ["at", "actor", "action", "subject", "before", "after"], rows)


def _json(value: Any) -> str:
    return jsontext.dumps(value).decode()
