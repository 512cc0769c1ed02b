"""One deal: its documents side by side, its breaks, and the decisions about it."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from landing.console import permissions
from landing.console.pages.base import actor, page, render
from landing.console.pages.deals import breaks, comparison
from landing.console.pages.deals.forms import ReasonForm, act, text
from landing.deals.models import Deal
from landing.deals.operating import acts
from landing.deals.refusals import NotFound
from landing.deals.reports import queries
from landing.deals.schemas import document_id

_MOST_BREAKS = 50


class LinkForm(ReasonForm):
    source = text("Source", required=True)
    record_id = text("Record id", required=True)


class UnlinkForm(ReasonForm):
    document = forms.CharField(error_messages={"required": "Choose one in the table's last row."})


@page(permissions.VIEW_DEALS)
def show(request: HttpRequest, deal_id: str) -> HttpResponse:
    if not (deal := queries.deal(deal_id)):
        return render(request, "deals/gone", "No such deal", status=404)
    record, found = deal.record, list(queries.breaks({"dealId": deal.id})[:_MOST_BREAKS])
    return render(
        request,
        "deals/deal",
        f"Deal {record.references[0]}",
        deal=record,
        sides={"Sale": record.sell, "Purchase": record.buy},
        comparison=comparison.compare(queries.documents_of(deal), found),
        entries=breaks.entries(found),
        decisions=queries.decisions_about(each.key for each in record.documents),
    )


@page(permissions.DECIDE)
@require_POST
def link(request: HttpRequest, deal_id: str) -> HttpResponse:
    def service(source: str, record_id: str, reason: str) -> str:
        acts.link(_current(deal_id), (source.lower(), record_id), reason, actor(request))
        return f"{record_id} is linked to this deal."

    return act(request, LinkForm(request.POST), service)


@page(permissions.DECIDE)
@require_POST
def unlink(request: HttpRequest, deal_id: str) -> HttpResponse:
    def service(document: str, reason: str) -> str:
        deal = _current(deal_id)
        if not (placed := next((each for each in deal.record.documents if document_id(each.key) == document), None)):
            return "That document has already left the deal."
        acts.unlink(deal, placed.key, reason, actor(request))
        return f"{placed.source_record_id} is unlinked."

    return act(request, UnlinkForm(request.POST), service)


def _current(deal_id: str) -> Deal:
    if not (deal := queries.deal(deal_id)):
        raise NotFound("The deal is gone: its orders were cancelled.")
    return deal
