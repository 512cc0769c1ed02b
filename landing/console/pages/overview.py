"""The admin's first page: how the deals stand, what is wrong, and what will mend it."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from bunkerflow.messaging.streams import gaps
from bunkerflow.orders.workflow import stuck
from ingestion.repair import advice
from ingestion.repair.advice import Advice, Fix
from ingestion.repair.selection import Group, Selection, groups
from landing import backlog, store
from landing.console import charts, permissions
from landing.console.pages import links, sources
from landing.console.pages.base import page, render
from landing.console.pages.deals import breaks, standing
from landing.deals.reports import queries
from landing.models import Reconciliation

_MOST_GROUPS = 12
_MOST_BREAKS = 3
# The totals and charts add up every deal. Past this many events the page fetches them once it shows.
_MOST_EVENTS_CHARTED_AT_ONCE = 50_000


class Trouble(NamedTuple):
    group: Group
    advice: Advice
    letters_link: str
    fix_link: str


@page(permissions.VIEW_OVERVIEW)
def overview(request: HttpRequest) -> HttpResponse:
    landed, found = store.landed_count(), groups(Selection())
    shown = found if "groups" in request.GET else found[:_MOST_GROUPS]
    return render(
        request,
        "overview",
        "Overview",
        landed=landed,
        open_letters=Selection().count(),
        troubles=[_trouble(group) for group in shown],
        hidden_groups=len(found) - len(shown),
        outbox=backlog.outbox(),
        kafka=backlog.kafka(),
        stuck_orders=stuck.steps()[:21] if request.user.has_perm("orders.view_workflow") else [],
        gaps=gaps.unacknowledged(),
        lake=backlog.lake(),
        sources=sources.with_open_letters(),
        reconciliation=Reconciliation.last(),
        **(_lead(request) | _charts(request) if landed <= _MOST_EVENTS_CHARTED_AT_ONCE else {}),
    )


@page(permissions.VIEW_OVERVIEW)
def charts_alone(request: HttpRequest) -> HttpResponse:
    return TemplateResponse(request, "console/parts/charts.html", _charts(request))


@page(permissions.VIEW_DEALS)
def lead_alone(request: HttpRequest) -> HttpResponse:
    return TemplateResponse(request, "console/deals/lead.html", _lead(request))


def _lead(request: HttpRequest) -> dict[str, Any]:
    if not request.user.has_perms(permissions.VIEW_DEALS):
        return {}
    largest = list(queries.breaks({"state": "open"})[:_MOST_BREAKS])
    return {"standing": standing.of({}), "largest_breaks": breaks.entries(largest)}


def _charts(request: HttpRequest) -> dict[str, Any]:
    period = charts.PERIODS.get(request.GET.get("period", ""), charts.PERIODS["day"])
    return {
        "periods": charts.PERIODS,
        "period": period,
        "outcomes": charts.records_by_outcome(period),
        "tonnes": charts.tonnes_by_port(),
    }


def _trouble(group: Group) -> Trouble:
    query = {"source": group.source, "kind": group.kind, "field": group.field, "code": group.code}
    advised, letters = advice.on(group.kind, group.code), links.letters(state="open", **query)
    return Trouble(group, advised, letters, letters if advised.fix is Fix.REVIEW else links.mend(**query))
