"""The sources, how each is doing, and what an operator can do about it."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from bunkerflow.audit import trail
from ingestion.channels import pull
from ingestion.monitoring import drift, pull_status, source_status
from ingestion.pipeline.rejections import KIND
from ingestion.repair.selection import Selection
from landing.console import permissions
from landing.console.pages.base import actor, page, render

_MOST_DRIFTS = 200


class DriftForm(forms.Form):
    source = forms.CharField(max_length=64)
    through = forms.IntegerField(min_value=1, help_text="The last change that the page showed.")


def with_open_letters() -> list[tuple[source_status.SourceStatus, int]]:
    counts = dict(Selection(kind=KIND).letters().order_by().values_list("source").annotate(Count("id")))
    return [(status, counts.get(status.name, 0)) for status in source_status.of_all_sources()]


@page(permissions.VIEW_SOURCES)
def sources(request: HttpRequest) -> HttpResponse:
    drifts = list(drift.unacknowledged().order_by("id")[:_MOST_DRIFTS])
    running = pull_status.under_way()
    cards = [
        (status, letters, running.get(status.name), [each for each in drifts if each.source == status.name])
        for status, letters in with_open_letters()
    ]
    return render(request, "sources", "Sources", cards=cards, is_pulling=bool(running))


@page(permissions.PULL)
@require_POST
def pull_now(request: HttpRequest) -> HttpResponse:
    try:
        run = pull.start(request.POST.get("source", ""), actor(request))
    except pull.PullError as error:
        messages.error(request, str(error))
    else:
        trail.record(actor(request), "pull", f"source {run.source}", after={"run": run.pk})
        messages.success(request, f"A pull of {run.source} has begun.")
    return redirect("console:sources")


@page(permissions.ACKNOWLEDGE_DRIFT)
@require_POST
def acknowledge(request: HttpRequest) -> HttpResponse:
    form = DriftForm(request.POST)
    if form.is_valid():
        source = form.cleaned_data["source"]
        seen = drift.unacknowledged().filter(source=source, id__lte=form.cleaned_data["through"])
        with transaction.atomic():
            changes = list(seen.select_for_update().values("field", "change"))
            if drift.acknowledge(seen):
                trail.record(
                    actor(request), "acknowledge", f"source {source}", before={"drift": changes}, after={"drift": []}
                )
        messages.success(request, f"The changes in {source} are acknowledged.")
    return redirect("console:sources")
