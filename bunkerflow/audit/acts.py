"""Acts as leaves of the log."""

from django.db.models import QuerySet
from django.db.models.functions import Length
from msgspec import Raw

from bunkerflow.audit.kinds import Kind
from bunkerflow.audit.models import AuditEntry
from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import iso


def leaf(act: AuditEntry) -> bytes:
    """Returns an act's leaf. Signed logs rest on its form: never change it."""
    return jsontext.dumps(
        {
            "kind": "act",
            "actId": act.pk,
            "atUtc": iso(act.at),
            "actor": act.actor,
            "action": act.action,
            "subject": act.subject,
            "recordId": act.record_id,
            "reason": act.reason,
            "before": Raw(act.before),
            "after": Raw(act.after),
        }
    )


def _leaves(acts: QuerySet[AuditEntry]) -> list[bytes]:
    return [leaf(act) for act in acts.defer("sealed_at").order_by("id")]


ACTS = Kind(
    "act",
    AuditEntry,
    _leaves,
    backlog=AuditEntry,
    waiting_since="at",
    size=Length("before") + Length("after"),
    size_per_transaction=4 * 2**20,
    read_at_a_time=200,
)
