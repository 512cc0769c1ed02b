"""Listing trades, downloading the list, and following one trade."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse

from bunkerflow.web import downloads
from landing import queries
from landing.console import permissions
from landing.console.pages import links
from landing.console.pages.base import page, render
from landing.console.pages.deals.forms import stretch
from landing.console.pages.trade_forms import SearchForm, TradesForm
from landing.models import LandedEvent
from landing.trades import export, history, search

_MOST_REVISIONS = 100


@page(permissions.VIEW_TRADES)
def trades(request: HttpRequest) -> HttpResponse:
    search_form, form = SearchForm(request.GET), TradesForm(request.GET)
    if not (search_form.is_valid() and form.is_valid()):
        return render(request, "trades", "Trades", status=400, search=search_form, form=form)
    if text := search_form.cleaned_data["q"]:
        shown = stretch(request, search.Matches(text))
        if shown.last == 1:
            return HttpResponseRedirect(links.trade(*shown.rows[0]))
        return render(request, "trades", "Trades", search=search_form, stretch=shown, found=search.describe(shown.rows))
    rows, name = _listed(form), form.cleaned_data["counterparty"]
    shown = stretch(request, rows.values_list("source_system", "source_record_id"))
    return render(
        request,
        "trades",
        "Trades",
        search=search_form,
        form=form,
        stretch=shown,
        found=search.describe(shown.rows),
        count=rows.count() if form.has_changed() else None,  # counting them all would hold up the first page
        similar_names=queries.counterparties_containing(name) if name and not shown.rows else [],
    )


@page(permissions.VIEW_TRADES)
def download(request: HttpRequest) -> HttpResponseBase:
    form, format = TradesForm(request.GET), request.GET.get("format", "")
    if not (form.is_valid() and format in downloads.FORMATS):
        return HttpResponseRedirect(reverse("console:trades", query=request.GET))
    name = "-".join(filter(None, [form.cleaned_data["state"], "trades"]))
    return downloads.response(export.table(_listed(form), name), format)


def _listed(form: TradesForm) -> QuerySet[LandedEvent]:
    return (queries.cancelled_trades if form.cleaned_data["state"] else queries.current_trades)(form.filters())


@page(permissions.VIEW_TRADES)
def follow(request: HttpRequest) -> HttpResponse:
    trade = history.of(request.GET.get("source", ""), request.GET.get("id", ""), newest=_MOST_REVISIONS)
    if trade is None:
        return render(request, "trades", "Trades", status=404, search=SearchForm())
    return render(request, "trade", f"Trade {trade.record_id}", trade=trade, live=history.last_live(trade))
