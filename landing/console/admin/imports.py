from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from bunkerflow.web.admin import ReadOnlyAdmin
from ingestion.models import Import
from landing.console import permissions
from landing.console.templatetags.console import badge, utc

_COLUMNS = ["started", "source", "name", "started_by", "made", "amended", "cancelled", "rejected", "result"]


@admin.register(Import)
class ImportAdmin(ReadOnlyAdmin):
    list_filter = ["kind", "source"]
    search_fields = ["name", "sha256"]
    ordering = ["-id"]
    list_per_page = 50
    fields = ["id", *_COLUMNS, "duplicate", "sha256", "undone_at", "undone_by"]

    def get_list_display(self, request: HttpRequest) -> list[str]:
        return [*_COLUMNS, *(["undo"] if request.user.has_perms(permissions.UNDO) else [])]

    @admin.display(description="Started (UTC)", ordering="started_at")
    def started(self, run: Import) -> str:
        return utc(run.started_at)

    @admin.display(description="State")
    def result(self, run: Import) -> str:
        return badge(run.state)

    def undo(self, run: Import) -> str:
        return format_html('<a class="bf-link" href="{}">Undo…</a>', reverse("console:undo", args=[run.pk]))
