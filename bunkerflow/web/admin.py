from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from unfold.admin import ModelAdmin

from bunkerflow.messaging.models import DeadLetter


class ReadOnlyAdmin(ModelAdmin):
    """Records change only through the functions that the API calls too, never through a form."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(DeadLetter)
class DeadLetterAdmin(ReadOnlyAdmin):
    list_display = ["id", "source", "record_id", "why", "state", "times_seen", "last_seen_at"]
    list_display_links = ["id", "record_id"]
    list_filter = ["state", "source", "code"]
    search_fields = ["record_id", "source", "code", "details", "origin"]
    fields = [
        *["source", "record_id", "code", "why", "raw_input", "channel", "origin"],
        *["state", "resolution", "times_seen", "first_seen_at", "last_seen_at"],
    ]

    @admin.display(description="Causes")
    def why(self, letter: DeadLetter) -> str:
        return format_html_join("", "<p><strong>{field}</strong> {message}</p>", letter.details)

    @admin.display(description="Raw input")
    def raw_input(self, letter: DeadLetter) -> str:
        return format_html('<pre style="white-space: pre-wrap">{}</pre>', letter.raw_text)
