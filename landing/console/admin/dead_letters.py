"""The list of dead letters. Its filters have the names that the bulk repair reads, so one leads to the other."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.defaultfilters import pluralize
from django.utils.html import format_html_join
from django.utils.text import Truncator

from bunkerflow.messaging import replays
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.web.admin import ReadOnlyAdmin
from bunkerflow.web.confirming import asks_first
from ingestion.pipeline import mappings
from ingestion.pipeline.rejections import KIND
from ingestion.repair import advice, mending
from ingestion.values import names
from landing.console import permissions
from landing.console.pages import letter, links
from landing.console.pages.base import actor
from landing.console.pages.mend_forms import SelectionForm
from landing.console.templatetags.console import ago, badge

_SELECTING = ("source", "kind", "field", "code", "q")


class _Choice(admin.SimpleListFilter):
    """Only offers its choices. The list applies them together, since a field and a code must meet in one cause."""

    def queryset(self, request: HttpRequest, queryset: QuerySet[DeadLetter]) -> QuerySet[DeadLetter]:
        return queryset

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(choice, choice) for choice in sorted({*self.offered(), self.value() or ""} - {""})]

    def offered(self) -> Iterable[str]:
        raise NotImplementedError


class SourceFilter(_Choice):
    title = parameter_name = "source"

    def offered(self) -> Iterable[str]:
        return DeadLetter.objects.values_list("source", flat=True).distinct()


class CodeFilter(_Choice):
    title, parameter_name = "cause", "code"

    def offered(self) -> Iterable[str]:
        return [*advice.FOR_RECORDS, *advice.FOR_MESSAGES]


class FieldFilter(_Choice):
    title = parameter_name = "field"

    def offered(self) -> Iterable[str]:
        return names.ALL_FIELDS if mappings.with_documents().documents else names.FIELDS


class KindFilter(_Choice):
    title = parameter_name = "kind"

    def offered(self) -> Iterable[str]:
        return [KIND, *replays.handlers]


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return DeadLetter.State.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[DeadLetter]) -> QuerySet[DeadLetter]:
        return queryset.filter(state=self.value()) if self.value() in DeadLetter.State.values else queryset


@admin.register(DeadLetter)
class DeadLetterAdmin(ReadOnlyAdmin):
    list_display = ["id", "source", "record", "why", "status", "times_seen", "last_seen"]
    list_display_links = ["id", "record"]
    list_filter = [StateFilter, SourceFilter, KindFilter, CodeFilter, FieldFilter]
    list_before_template = "console/parts/letters_bar.html"
    ordering = ["-id"]
    list_per_page = 50
    search_fields = ["record_id"]
    search_help_text = "Record id, source, cause or any text of the input"
    actions = ["mend", "reopen"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[DeadLetter]:
        return DeadLetter.objects.defer("raw", "fields_json")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[DeadLetter], search_term: str
    ) -> tuple[QuerySet[DeadLetter], bool]:
        form = SelectionForm(_selecting(request))
        if not form.is_valid():
            raise IncorrectLookupParameters
        return queryset.filter(form.selection().condition()), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response: HttpResponse = super().changelist_view(request, {"mend_link": links.mend(**_selecting(request))})
        return response

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponseBase:
        is_id = object_id.isascii() and object_id.isdigit() and len(object_id) < 19
        if not (found := is_id and DeadLetter.objects.filter(pk=int(object_id)).first()):
            raise Http404
        return letter.show(request, letter=found)

    def has_mend_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(permissions.REPLAY) or request.user.has_perms(permissions.DISCARD)

    @admin.action(description="Mend or discard the selected letters", permissions=["mend"])
    def mend(self, request: HttpRequest, queryset: QuerySet[DeadLetter]) -> HttpResponse:
        if request.POST.get("select_across") == "1":
            return HttpResponseRedirect(links.mend(**_selecting(request)))
        ids = queryset.values_list("id", flat=True)[: self.list_max_show_all]
        return HttpResponseRedirect(links.mend(**_selecting(request), ids=",".join(map(str, ids)) or "0"))

    def has_reopen_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(permissions.DISCARD)

    @admin.action(description="Reopen the selected letters that are discarded", permissions=["reopen"])
    @asks_first("Reopen", "They can then be replayed, and their records may land.", Q(state=DeadLetter.State.DISCARDED))
    def reopen(self, request: HttpRequest, queryset: QuerySet[DeadLetter]) -> None:
        count = mending.reopen(list(queryset.values_list("id", flat=True)), actor(request))
        self.message_user(request, f"Reopened {count:,} dead letter{pluralize(count)}.")

    @admin.display(description="Record", ordering="record_id")
    def record(self, row: DeadLetter) -> str:
        return Truncator(row.record_id or row.origin).chars(40)

    @admin.display(description="Causes")
    def why(self, row: DeadLetter) -> str:
        return format_html_join("", '<p class="bf-why"><strong>{field}</strong> {message}</p>', row.details)

    @admin.display(description="State", ordering="state")
    def status(self, row: DeadLetter) -> str:
        return badge(row.state)

    @admin.display(description="Last seen", ordering="last_seen_at")
    def last_seen(self, row: DeadLetter) -> str:
        return ago(row.last_seen_at)


def _selecting(request: HttpRequest) -> dict[str, str]:
    return {name: request.GET.get(name, "") for name in _SELECTING}
