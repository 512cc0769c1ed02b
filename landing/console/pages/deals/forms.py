"""What the pages of deals share: their filters, their paging and the way they act."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from landing.deals.refusals import Refused
from landing.deals.reports import queries
from landing.deals.upkeep import following

_PAGE_SIZE = 50


def text(label: str, *, required: bool = False) -> forms.CharField:
    return forms.CharField(label=label, required=required, max_length=200)


def _day(label: str) -> forms.DateField:
    widget = forms.DateInput({"type": "date"})
    return forms.DateField(label=label, required=False, input_formats=["%Y-%m-%d"], widget=widget)


class PeriodForm(forms.Form):
    """Its cleaned data are the filters of `queries.deals`."""

    def __init__(self, data: Any) -> None:
        super().__init__(data, label_suffix="")
        self.fields |= {"from": _day("From"), "to": _day("To")}

    def clean(self) -> None:
        first, last = self.cleaned_data.get("from"), self.cleaned_data.get("to")
        if first and last and last < first:
            self.add_error("to", "The period ends before it begins.")


class DealsForm(PeriodForm):
    reference = text("Reference")
    counterparty = text("Customer or supplier")
    vesselImo = text("Ship's IMO number")
    port = text("Port")
    product = text("Grade")
    stage = forms.ChoiceField(choices=[("", "Any"), *((each, each.title()) for each in queries.STAGES)], required=False)


class ReasonForm(forms.Form):
    reason = text("Reason", required=True)


class Stretch(NamedTuple):
    """One page of a list. `first` and `last` count from 1."""

    rows: list[Any]
    first: int
    last: int
    earlier: int | None
    has_more: bool


class Sliceable(Protocol):
    def __getitem__(self, stretch: slice, /) -> Iterable[Any]: ...


def stretch(request: HttpRequest, rows: Sliceable) -> Stretch:
    wanted = request.GET.get("start", "")
    start = int(wanted[:9]) if wanted.isdecimal() else 0
    found = list(rows[start : start + _PAGE_SIZE + 1])
    if start and not found:  # the last page has been worked off
        start, found = 0, list(rows[: _PAGE_SIZE + 1])
    shown, earlier = found[:_PAGE_SIZE], max(0, start - _PAGE_SIZE) if start else None
    return Stretch(shown, start + 1, start + len(shown), earlier, len(found) > _PAGE_SIZE)


def act(request: HttpRequest, form: forms.Form, service: Callable[..., str]) -> HttpResponse:
    """Calls the service with the form's values, and returns to the page that sent it, to say what became of them."""
    if not form.is_valid():
        for field in form:
            for error in field.errors:
                messages.error(request, f"Nothing was changed. {field.label}: {error}")
    else:
        try:
            messages.success(request, service(**form.cleaned_data))
            following.settle()
        except Refused as refusal:
            messages.error(request, f"Nothing was changed. {refusal}")
    back = request.POST.get("back", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return HttpResponseRedirect(back if is_ours else reverse("console:breaks"))
