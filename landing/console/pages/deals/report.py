"""The report: totals by any grouping for a period, on a page and as a workbook."""

import calendar
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse

from ingestion.repair.selection import Selection
from landing.console import permissions
from landing.console.pages.base import page, render
from landing.console.pages.deals import counterparties, standing, workbook
from landing.console.pages.deals.forms import DealsForm, PeriodForm
from landing.deals.reports import queries, summary
from landing.deals.upkeep import following

_HEADINGS = {
    "month": "Month",
    "port": "Port",
    "product": "Grade",
    "vesselImo": "Ship",
    "customer": "Customer",
    "supplier": "Supplier",
    "stage": "Stage",
}
_BY_DEFAULT = ["month", "product"]
_MOST_LINES = 500
_MONTHS_OFFERED = 3


class ReportForm(PeriodForm):
    by = forms.MultipleChoiceField(choices=_HEADINGS, required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any) -> None:
        data = data.copy()
        data.setlistdefault("by", list(_BY_DEFAULT))
        super().__init__(data)

    def clean_by(self) -> list[str]:
        return [name for name in _HEADINGS if name in self.cleaned_data["by"]]


class WorkbookForm(ReportForm, DealsForm):
    pass


class Line(NamedTuple):
    labels: list[str]
    row: summary.Row
    link: str
    """To the list of its deals. Blank where no filter can name them."""


@page(permissions.VIEW_DEALS)
def report(request: HttpRequest) -> HttpResponse:
    form, months = ReportForm(request.GET), _latest_months()
    if not form.is_valid():
        return render(request, "deals/report", "Report", status=400, form=form, months=months)
    by, period = form.cleaned_data["by"], {end: day for end in ("from", "to") if (day := form.cleaned_data[end])}
    totals, rows = standing.of(period), _in_order(by, period)
    return render(
        request,
        "deals/report",
        "Report",
        form=form,
        months=months,
        standing=totals,
        open_letters=Selection().count(),
        headings=[_HEADINGS[name] for name in by],
        lines=[_line(row, period) for row in rows[:_MOST_LINES]],
        left_out=len(rows[_MOST_LINES:]),
        is_shared=sum(row.deals for row in rows) > totals.total.deals,
        workbook_link=reverse("console:workbook", query={"by": by, **period}),
        **counterparties.card(),
    )


@page(permissions.VIEW_DEALS)
def download(request: HttpRequest) -> HttpResponseBase:
    """A file outlives its page's warning, so none is made while matching is behind."""
    form = WorkbookForm(request.GET)
    if not form.is_valid():
        messages.error(request, "There is no workbook for such a period or filter.")
    elif not following.settle():
        messages.error(request, "Matching has not caught up, so the workbook would lack documents. Try again shortly.")
    else:
        by, filters = form.cleaned_data.pop("by"), {name: value for name, value in form.cleaned_data.items() if value}
        return workbook.download(by, _in_order(by, filters), filters)
    return HttpResponseRedirect(reverse("console:report", query=request.GET))


def _in_order(by: Sequence[str], filters: Mapping[str, Any]) -> list[summary.Row]:
    """Month by month, and within a month the largest value first."""
    return sorted(summary.rows(by, filters), key=lambda row: row.group.get("month") or "")


def _line(row: summary.Row, period: dict[str, date]) -> Line:
    labels = [value or f"No {name}" for name, value in row.group.items()]
    filters: dict[str, Any] = period | row.group
    if month := filters.pop("month", None):
        first, last = _month_of(date.fromisoformat(f"{month}-01"))
        filters |= {"from": max(first, period.get("from", first)), "to": min(last, period.get("to", last))}
    parties = [filters.pop(name) for name in ("customer", "supplier") if name in filters]
    if len(parties) > 1 or None in parties:
        return Line(labels, row, "")
    if parties:
        filters["counterparty"] = parties[0]
    return Line(labels, row, reverse("console:deals", query=filters))


def _latest_months() -> list[tuple[date, date]]:
    """Those that have deals, oldest first. Each is one look into the index."""
    months: list[tuple[date, date]] = []
    deals = queries.deals({})
    while len(months) < _MONTHS_OFFERED and (day := deals.values_list("date", flat=True).first()):
        months.insert(0, _month_of(day))
        deals = deals.filter(date__lt=months[0][0])
    return months


def _month_of(day: date) -> tuple[date, date]:
    return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
