"""The list of deals."""

from collections import Counter

from django.http import HttpRequest, HttpResponse

from landing.console import permissions
from landing.console.pages.base import page, render
from landing.console.pages.deals import standing
from landing.console.pages.deals.forms import DealsForm, stretch
from landing.deals.reports import queries


@page(permissions.VIEW_DEALS)
def deals(request: HttpRequest) -> HttpResponse:
    form = DealsForm(request.GET)
    if not form.is_valid():
        return render(request, "deals/list", "Deals", status=400, form=form)
    shown = stretch(request, queries.deals(form.cleaned_data))
    breaks = Counter(each.deal_id for each in queries.open_breaks(shown.rows))
    rows = [(each.record, breaks[each.id]) for each in shown.rows]
    totals = standing.of(form.cleaned_data)
    return render(request, "deals/list", "Deals", form=form, stretch=shown, rows=rows, standing=totals)
