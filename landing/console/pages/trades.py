"""Following a trade."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from landing.console import permissions
from landing.console.pages import links
from landing.console.pages.base import page, render
from landing.trades import history, search

_PAGE_SIZE = 50
_MOST_REVISIONS = 100


class SearchForm(forms.Form):
    q = forms.CharField(
        label="Reference, record id, vessel's IMO number or event id", label_suffix="", required=False, max_length=200
    )
    start = forms.IntegerField(required=False, min_value=0, max_value=2**31)


@page(permissions.VIEW_TRADES)
def find(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    found: list[search.Found] = []
    start = 0
    if form.is_valid():
        text, start = form.cleaned_data["q"], form.cleaned_data["start"] or 0
        found = search.trades(text, start, _PAGE_SIZE + 1) if text else search.latest(start, _PAGE_SIZE + 1)
        if text and len(found) == 1 and not start:
            return HttpResponseRedirect(links.trade(found[0].source, found[0].record_id))
    shown = found[:_PAGE_SIZE]
    stretch: dict[str, Any] = {"first": start + 1, "last": start + len(shown), "has_more": len(found) > _PAGE_SIZE}
    return render(request, "trades", "Follow a trade", form=form, found=shown, **stretch)


@page(permissions.VIEW_TRADES)
def follow(request: HttpRequest) -> HttpResponse:
    trade = history.of(request.GET.get("source", ""), request.GET.get("id", ""), newest=_MOST_REVISIONS)
    if trade is None:
        return render(request, "trades", "Follow a trade", status=404, form=SearchForm(), is_unknown=True)
    return render(request, "trade", f"Trade {trade.record_id}", trade=trade)
