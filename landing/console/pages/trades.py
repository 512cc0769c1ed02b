"""Following a trade."""

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from landing.console import history, permissions, search
from landing.console.pages import links
from landing.console.pages.base import page, render

_MOST_TRADES = 50
_MOST_REVISIONS = 100


class SearchForm(forms.Form):
    q = forms.CharField(
        label="Reference, record id, vessel's IMO number or event id", label_suffix="", required=False, max_length=200
    )


@page(permissions.VIEW_TRADES)
def find(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    found: list[search.Found] = []
    if form.is_valid():
        text = form.cleaned_data["q"]
        found = search.trades(text, _MOST_TRADES) if text else search.latest(_MOST_TRADES)
        if text and len(found) == 1:
            return HttpResponseRedirect(links.trade(found[0].source, found[0].record_id))
    return render(request, "trades", "Follow a trade", form=form, found=found, is_cut=len(found) == _MOST_TRADES)


@page(permissions.VIEW_TRADES)
def follow(request: HttpRequest) -> HttpResponse:
    trade = history.of(request.GET.get("source", ""), request.GET.get("id", ""), newest=_MOST_REVISIONS)
    if trade is None:
        return render(request, "trades", "Follow a trade", status=404, form=SearchForm(), is_unknown=True)
    return render(request, "trade", f"Trade {trade.record_id}", trade=trade)
