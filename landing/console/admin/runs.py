from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from bunkerflow.web.admin import ReadOnlyAdmin
from ingestion.models import PullRun
from ingestion.monitoring import pull_status
from landing.console.templatetags.console import badge, utc


class OutcomeFilter(admin.SimpleListFilter):
    title = parameter_name = "outcome"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return PullRun.Outcome.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(state=self.value()) if self.value() else queryset


@admin.register(PullRun)
class PullRunAdmin(ReadOnlyAdmin):
    list_display = ["started", "source", "result", "accepted", "duplicate", "rejected", "took", "started_by"]
    list_filter = ["source", OutcomeFilter]
    ordering = ["-id"]
    list_per_page = 50
    fields = [*list_display, "since", "pages", "message"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[PullRun]:
        return pull_status.runs().order_by("-id")

    @admin.display(description="Started (UTC)", ordering="started_at")
    def started(self, run: PullRun) -> str:
        return utc(run.started_at)

    @admin.display(description="Outcome", ordering="state")
    def result(self, run: Any) -> str:
        message = run.message if run.state == run.outcome else pull_status.ABANDONED
        return format_html('{}<p class="bf-why">{}</p>', badge(run.state), Truncator(message).chars(100))

    def took(self, run: PullRun) -> str:
        return f"{(run.finished_at - run.started_at).total_seconds():,.1f}\xa0s" if run.finished_at else ""
