"""The audit log. Nobody can change it from the admin, a superuser included."""

import re
from contextlib import suppress

import msgspec
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from bunkerflow.audit.models import AuditEntry
from bunkerflow.web.admin import ReadOnlyAdmin
from landing.console.pages import links
from landing.console.templatetags.console import utc

_LETTER = re.compile(r"dead letter ([0-9]+)")


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["when", "actor", "action", "about", "record_id", "result"]
    list_filter = ["action", "actor"]
    ordering = ["-id"]
    list_per_page = 50
    sortable_by = ()
    search_fields = ["subject"]
    search_help_text = "A user, a record id, or a subject such as: dead letter 7"
    fields = ["when", "actor", "action", "about", "record_id", "reason", "state_before", "state_after", "sealed_at"]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[AuditEntry], search_term: str
    ) -> tuple[QuerySet[AuditEntry], bool]:
        text = search_term.strip()
        return queryset.filter(Q(subject=text) | Q(actor=text) | Q(record_id=text)) if text else queryset, False

    @admin.display(description="When (UTC)")
    def when(self, entry: AuditEntry) -> str:
        return utc(entry.at)

    @admin.display(description="Subject")
    def about(self, entry: AuditEntry) -> str:
        if letter := _LETTER.fullmatch(entry.subject):
            return format_html('<a class="bf-link" href="{}">{}</a>', links.letter(int(letter[1])), entry.subject)
        return str(entry.subject)

    @admin.display(description="After")
    def result(self, entry: AuditEntry) -> str:
        return format_html('<code class="bf-why">{}</code>', Truncator(entry.after).chars(160))

    @admin.display(description="Before")
    def state_before(self, entry: AuditEntry) -> str:
        return _indented(entry.before)

    @admin.display(description="After")
    def state_after(self, entry: AuditEntry) -> str:
        return _indented(entry.after)


def _indented(stored: str) -> str:
    with suppress(msgspec.DecodeError):  # it refuses half a surrogate pair, which a rejected record may hold
        stored = msgspec.json.format(stored)
    return format_html('<pre class="bf-raw">{}</pre>', stored)
