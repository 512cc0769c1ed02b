"""Merging the spellings of counterparties, on the report's page."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from landing.console import permissions
from landing.console.pages.base import actor, page
from landing.console.pages.deals.forms import act, text
from landing.deals import counterparties
from landing.deals.models import CounterpartyAlias
from landing.deals.operating import spellings

_MOST_SUGGESTIONS = 20
_MOST_NAMES_OFFERED = 1000


class MergeForm(forms.Form):
    spelling = text("Spelling", required=True)
    name = text("Name", required=True)


def card() -> dict[str, Any]:
    deals = counterparties.in_use()
    suggested = spellings.suggest(deals)[:_MOST_SUGGESTIONS]
    return {
        "suggestions": [(each, deals[each.spelling], deals[each.name]) for each in suggested],
        "names": list(deals)[:_MOST_NAMES_OFFERED],
        "aliases": CounterpartyAlias.objects.order_by("name", "spelling"),
    }


@page(permissions.MERGE)
@require_POST
def merge(request: HttpRequest) -> HttpResponse:
    def service(spelling: str, name: str) -> str:
        return f"“{spelling}” now counts as “{counterparties.merge(spelling, name, actor(request)).name}”."

    return act(request, MergeForm(request.POST), service)


@page(permissions.MERGE)
@require_POST
def part(request: HttpRequest, alias_id: int) -> HttpResponse:
    def service() -> str:
        for alias in CounterpartyAlias.objects.filter(pk=alias_id):
            counterparties.remove(alias, actor(request))
        return "The spelling counts by itself again."

    return act(request, forms.Form(request.POST), service)
