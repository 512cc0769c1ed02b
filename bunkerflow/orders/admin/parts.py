"""What the pages of orders and stock share: tables, and forms that call a service function."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from bunkerflow.orders.errors import OrderError
from bunkerflow.web.admin import ReadOnlyAdmin


class Action(NamedTuple):
    permission: str
    form: type[forms.Form]
    run: Callable[[Any, dict[str, Any], str], str]
    """Given the record, the form's values and the user's name, it acts and says what it did."""


class ActionsAdmin(ReadOnlyAdmin):
    """A record's page with forms above it. Each posts to `<id>/do/<action>/`, and comes back with a message."""

    page_actions: ClassVar[dict[str, Action]]

    def offers(self, record: Any) -> dict[str, Any]:
        """What the page's template needs for its forms."""
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self._act))
        return [path("<str:id>/do/<str:name>/", view, name=f"orders_{self.opts.model_name}_do"), *super().get_urls()]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().render_change_form(request, context | self.offers(context["original"]), *args, **kwargs)

    def _act(self, request: HttpRequest, id: str, name: str) -> HttpResponse:
        if name not in self.page_actions:
            raise Http404
        action = self.page_actions[name]
        if not request.user.has_perm(action.permission):
            raise PermissionDenied
        record, form = self.get_object(request, id), action.form(request.POST)
        if record is None:
            messages.error(request, "That is no longer there.")
        elif not form.is_valid():
            messages.error(request, " ".join(f"{form[field].label}: {why[0]}" for field, why in form.errors.items()))
        else:
            try:
                messages.success(request, action.run(record, form.cleaned_data, request.user.get_username()))
            except OrderError as refusal:
                messages.error(request, str(refusal))
        pages = f"admin:orders_{self.opts.model_name}"
        return redirect(f"{pages}_change", id) if self.get_object(request, id) else redirect(f"{pages}_changelist")


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return render_to_string("unfold/components/table.html", {"table": {"headers": headings, "rows": rows}})
