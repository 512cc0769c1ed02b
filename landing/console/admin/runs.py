from django.contrib import admin
from django.utils.html import format_html
from django.utils.text import Truncator

from bunkerflow.web.admin import ReadOnlyAdmin
from ingestion.models import PullRun
from landing.console.templatetags.console import badge, utc


@admin.register(PullRun)
class PullRunAdmin(ReadOnlyAdmin):
    list_display = ["started", "source", "result", "accepted", "duplicate", "rejected", "took", "started_by"]
    list_filter = ["source", "outcome"]
    ordering = ["-id"]
    list_per_page = 50
    fields = [*list_display, "since", "pages", "message"]

    @admin.display(description="Started (UTC)", ordering="started_at")
    def started(self, run: PullRun) -> str:
        return utc(run.started_at)

    @admin.display(description="Outcome", ordering="outcome")
    def result(self, run: PullRun) -> str:
        return format_html('{}<p class="bf-why">{}</p>', badge(run.outcome), Truncator(run.message).chars(100))

    def took(self, run: PullRun) -> str:
        return f"{(run.finished_at - run.started_at).total_seconds():,.1f}\xa0s" if run.finished_at else ""
