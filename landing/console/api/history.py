"""What happened to a trade, and who did what, over HTTP."""

from datetime import datetime
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.audit.models import AuditEntry
from bunkerflow.web import dead_letters
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import page_of, success
from bunkerflow.web.paging import page
from bunkerflow.web.views import ApiView
from landing.console import history, text
from landing.console.api import shapes


class TradeView(ApiView):
    scope = Scope.READ

    @extend_schema(operation_id="followTrade", tags=["trades"], responses=success(shapes.HistorySerializer))
    def get(self, request: Request, sourceSystem: str, sourceRecordId: str) -> Response:
        """Each revision with its raw input, what changed and how far it has come, and the trade's dead letters."""
        self.caller.require_source(sourceSystem.strip().lower())
        # A final slash was taken off the path as optional, but it may be the end of the id.
        trade = history.of(sourceSystem, f"{sourceRecordId}/") if request.path.endswith("/") else None
        trade = trade or history.of(sourceSystem, sourceRecordId)
        if trade is None:
            raise ApiError(404, "not_found", "No record with this source and id has arrived.")
        letters = [dead_letters.to_json(letter) for letter in trade.letters]
        return ok({"revisions": [_step_json(step) for step in trade.steps], "deadLetters": letters})


class AuditView(ApiView):
    scope = Scope.READ
    queries = {"GET": shapes.AuditQuery}

    @extend_schema(
        operation_id="listAuditEntries",
        tags=["audit"],
        responses=page_of(shapes.AuditEntrySerializer),
    )
    def get(self, request: Request) -> Response:
        """Who did what, in the admin or over the API, newest first."""
        self.caller.require_source("")  # the log covers every source
        query = self.query
        entries = AuditEntry.objects.filter(**{name: query[name] for name in ("subject", "actor") if name in query})
        return ok(page(entries.order_by("-id"), query, _entry_json))


def _step_json(step: history.Step) -> dict[str, Any]:
    event = step.event
    return {
        "revision": step.revision.number,
        "eventId": step.revision.event_id,
        "eventType": event and event.event_type,
        "channel": event and event.channel,
        "sourceVersion": step.revision.version or None,
        "origin": step.origin,
        "raw": None if step.raw is None else text.of_bytes(step.raw),
        "payload": event and event.payload and event.payload.to_json(),
        "changes": [change._asdict() for change in step.changes],
        "acceptedAt": _time(step.accepted_at),
        "publishedAt": _time(step.published_at),
        "landedAt": _time(step.landed_at),
        "writtenToLakeAt": _time(step.written_at),
    }


def _entry_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "id": entry.pk,
        "at": entry.at.isoformat(),
        "actor": entry.actor,
        "action": entry.action,
        "subject": entry.subject,
        "before": msgspec.Raw(entry.before),
        "after": msgspec.Raw(entry.after),
    }


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
