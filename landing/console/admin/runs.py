from django.contrib import admin

from bunkerflow.web.admin import ReadOnlyAdmin
from ingestion.models import PullRun
from landing.console.templatetags.console import badge, utc


@admin.register(PullRun)
class PullRunAdmin(ReadOnlyAdmin):
    list_display = ["started", "source", "result", "accepted", "duplicate", "rejected", "took", "started_by", "message"]
    list_filter = ["source", "outcome"]
    ordering = ["-id"]
    list_per_page = 50
    fields = [*list_display, "since", "pages"]

    @admin.display(description="Started (UTC)", ordering="started_at")
    def started(self, run: PullRun) -> str:
        return utc(run.started_at)

    @admin.display(description="Outcome", ordering="outcome")
    def result(self, run: PullRun) -> str:
        return badge(run.outcome)

    def took(self, run: PullRun) -> str:
        return f"{(run.finished_at - run.started_at).total_seconds():,.1f}\xa0s" if run.finished_at else ""
