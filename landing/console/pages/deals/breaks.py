"""The work list of breaks, and the decisions that came of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django import forms
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from landing.console import permissions
from landing.console.pages.base import actor, page, render, require
from landing.console.pages.deals import wording
from landing.console.pages.deals.forms import ReasonForm, act, stretch, text
from landing.deals.matching.documents import Document
from landing.deals.models import Acceptance, Break, Deal, Decision
from landing.deals.operating import acts, worklist
from landing.deals.refusals import Refused
from landing.deals.reports import queries
from landing.deals.schemas import BreakRecord, DealRecord, Named
from landing.deals.upkeep import lanes

_STEPS = {"accept": "accepted", "reopen": "reopened", "link": "linked", "unlink": "unlinked"}


class Entry(NamedTuple):
    """A break, with all that its line shows."""

    record: BreakRecord
    token: str
    title: str
    sentence: str
    deal: DealRecord | None
    unmatched: Document | None
    likely_deals: list[DealRecord]
    can_link: bool
    unlinkable: list[Named]
    acceptance: Acceptance | None


class WorkForm(ReasonForm):
    step = forms.ChoiceField(choices=_STEPS)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["reason"] = text("Reason", required=data.get("step") != "reopen")


def entries(breaks: Sequence[Break]) -> list[Entry]:
    likely, accepted = queries.likely_deals(breaks), queries.acceptances(breaks)
    ids = {id for each in breaks for id in (each.deal_id, *likely[each.id]) if id}
    deals = {each.record.id: each.record for each in Deal.objects.filter(id__among=ids)}
    unmatched = lanes.filed(each.record.documents[0].key for each in breaks if not each.deal_id)
    return [
        Entry(
            record=each.record,
            token=worklist.token(each),
            title=wording.BY_CODE[each.code].title,
            sentence=wording.sentence(each.record),
            deal=deals.get(each.record.deal_id or ""),
            unmatched=None if each.deal_id else unmatched.get(each.record.documents[0].key),
            likely_deals=[deals[id] for id in likely[each.id] if id in deals],
            can_link=bool(worklist.linkable(each)),
            unlinkable=worklist.unlinkable(each),
            acceptance=accepted.get(each.id),
        )
        for each in breaks
    ]


@page(permissions.VIEW_DEALS)
def work_list(request: HttpRequest) -> HttpResponse:
    """`state=unmatched` has the accepted ones too, since accepting puts a document into no deal."""
    state = request.GET["state"] if request.GET.get("state") in ("accepted", "unmatched") else "open"
    rows = queries.breaks({}).filter(deal=None) if state == "unmatched" else queries.breaks({"state": state})
    counts = dict(rows.order_by().values_list("code").annotate(Count("id")))
    code = request.GET["code"] if request.GET.get("code") in counts else ""
    shown = stretch(request, rows.filter(code=code) if code else rows)
    causes = [(each, words.title, counts[each]) for each, words in wording.BY_CODE.items() if each in counts]
    context: dict[str, Any] = {"state": state, "code": code, "causes": causes, "count": sum(counts.values())}
    return render(request, "deals/breaks", "Breaks", stretch=shown, entries=entries(shown.rows), **context)


@page(permissions.VIEW_DEALS)
@require_POST
def work(request: HttpRequest) -> HttpResponse:
    require(request, permissions.ACCEPT if request.POST.get("step") in ("accept", "reopen") else permissions.DECIDE)
    tokens, by = {each for each in request.POST.getlist("break") if each.isprintable()}, actor(request)

    def service(step: str, reason: str) -> str:
        if not tokens:
            raise Refused("required", "Tick at least one break.")
        breaks = worklist.unchanged(tokens)
        if step in ("link", "unlink"):
            chosen = {each: request.POST.get(f"{step}-{each.id}", "") for each in breaks}
            done = (worklist.link if step == "link" else worklist.unlink)(chosen, reason, by)
        else:
            done = acts.accept(breaks, reason, by) if step == "accept" else acts.reopen(breaks, by)
        rest = f" Left alone, as changed or dealt with since the page was shown: {len(tokens) - done}."
        return f"{done} break{pluralize(done)} {_STEPS[step]}.{rest if done < len(tokens) else ''}"

    return act(request, WorkForm(request.POST), service)


@page(permissions.VIEW_DEALS)
def decisions(request: HttpRequest) -> HttpResponse:
    shown = stretch(request, Decision.objects.order_by("-id"))
    return render(request, "deals/decisions", "Breaks", state="decisions", stretch=shown, decisions=shown.rows)


@page(permissions.DECIDE)
@require_POST
def withdraw(request: HttpRequest, decision_id: int) -> HttpResponse:
    def service() -> str:
        return f"The decision about {acts.withdraw(decision_id, actor(request)).record_id} is withdrawn."

    return act(request, forms.Form(request.POST), service)
