"""Corrects or cancels one trade."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.contract.events import content_digest, event_id
from bunkerflow.contract.fields import Payload
from ingestion.pipeline.records import Outcome, TradeKey
from ingestion.repair.corrections import pasts, revising
from ingestion.repair.corrections.pasts import Past
from ingestion.repair.corrections.patching import Patch
from ingestion.repair.corrections.refusals import Refused
from ingestion.values import identity
from ingestion.values.codes import BadValue
from ingestion.values.dialect import Dialect

MAX_REASON_LENGTH = 1000


class Corrected(NamedTuple):
    key: TradeKey
    outcome: Outcome
    revision: int
    before: Payload | None
    after: Payload | None

    def to_json(self) -> dict[str, Any]:
        old, new = (each.to_json() if each else {} for each in (self.before, self.after))
        changed = (name for name in old | new if old.get(name) != new.get(name))
        return {
            "outcome": self.outcome.value,
            "eventId": event_id(*self.key, self.revision),
            "revision": self.revision,
            "changes": [{"field": name, "before": old.get(name), "after": new.get(name)} for name in changed],
        }


def correct(
    source: str,
    record_id: str,
    patch: Mapping[str, Any] | None,
    *,
    by: str,
    reason: str,
    dry_run: bool = False,
    seen_revision: int | None = None,
    dialect: Dialect | None = None,
) -> Corrected:
    """Adds a revision with the patch applied, or without a patch a cancellation. Raises `Refused`.

    With `seen_revision`, it changes no later one. `dialect` replaces the source's for the patch's text.
    """
    with transaction.atomic():
        past = find(source, record_id, lock=not dry_run)
        current, latest = past.current, last_payload(past)
        before, after = latest if current.is_live else None, None
        if patch is not None:
            if latest is None:
                raise Refused("trade_cancelled", "Nothing but a cancellation of this trade has ever arrived.")
            laid = Patch(past.key, latest, patch, pasts.sent_record(past))
            if not (current.is_live or "status" in laid.targets):
                message = 'The trade is cancelled. To bring it back, set its status to "confirmed".'
                raise Refused("trade_cancelled", message)
            after = laid.applied(dialect)
        if content_digest(after) == current.digest:
            return Corrected(past.key, Outcome.DUPLICATE, current.number, before, after)
        if seen_revision not in (None, current.number):
            raise Refused("trade_changed", f"The trade has changed since, and is at revision {current.number}.")
        (change,) = revising.corrections([(past, after)])
        if not dry_run:
            act = trail.record(
                by,
                "correct" if after else "cancel",
                f"trade {':'.join(past.key)}",
                before=before and before.to_json(),
                after=after and after.to_json(),
                reason=reason,
                record_id=past.key[1],
            )
            revising.store([change], act)
    return Corrected(past.key, Outcome.AMENDED if after else Outcome.CANCELLED, change.number, before, after)


def find(source: str, record_id: str, *, lock: bool = False) -> Past:
    """Raises `Refused` if there is no such trade."""
    try:
        found = pasts.read([(identity.source_name(source), identity.record_id(record_id))], lock=lock)
    except BadValue:
        found = []
    if not found:
        raise Refused("not_found", "No trade with this source and id has been accepted.")
    return found[0]


def last_payload(past: Past) -> Payload | None:
    """Gives what the trade says, or said before it was cancelled. Raises `Refused` if that cannot be read."""
    newest_first = (each for _, each in sorted(past.revisions.items(), reverse=True))
    live = next((each for each in (*past.standing, *newest_first) if each.is_live), None)
    if live is None:
        return None
    if payload := pasts.payloads([(past.key, live)]).get(past.key):
        return payload
    raise Refused("event_missing", f"The event of revision {live.number} cannot be read. Run `bunkerflow reconcile`.")
