"""The audit log over HTTP."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.audit.models import AuditEntry
from bunkerflow.web.envelope import ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import Shape, page_of
from bunkerflow.web.paging import PageQuery, page
from bunkerflow.web.views import ApiView

_FILTERS = [("subject", "subject"), ("actor", "actor"), ("recordId", "record_id")]


class AuditQuery(PageQuery):
    subject = serializers.CharField(max_length=200, required=False, help_text="For example, dead letter 7.")
    actor = serializers.CharField(max_length=200, required=False)
    recordId = serializers.CharField(max_length=200, required=False, help_text="The source's id of a record.")


class AuditEntrySerializer(Shape):
    id = serializers.IntegerField()
    at = serializers.DateTimeField()
    actor = serializers.CharField()
    action = serializers.CharField()
    subject = serializers.CharField()
    recordId = serializers.CharField(allow_null=True)
    reason = serializers.CharField(allow_null=True)
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class AuditView(ApiView):
    scope = Scope.READ
    queries = {"GET": AuditQuery}

    @extend_schema(
        operation_id="listAuditEntries",
        tags=["audit"],
        responses=page_of(AuditEntrySerializer),
    )
    def get(self, request: Request) -> Response:
        """Who did what, in the admin or over the API, newest first."""
        self.caller.require_source("")  # the log covers every source
        query = self.query
        entries = AuditEntry.objects.filter(**{column: query[name] for name, column in _FILTERS if name in query})
        return ok(page(entries.order_by("-id"), query, _entry_json))


def _entry_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "id": entry.pk,
        "at": entry.at.isoformat(),
        "actor": entry.actor,
        "action": entry.action,
        "subject": entry.subject,
        "recordId": entry.record_id or None,
        "reason": entry.reason or None,
        "before": msgspec.Raw(entry.before),
        "after": msgspec.Raw(entry.after),
    }
