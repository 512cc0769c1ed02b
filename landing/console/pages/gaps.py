"""Acknowledging the gaps in Kafka topics that the overview shows."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from bunkerflow.messaging.models import StreamGap
from bunkerflow.messaging.streams import gaps
from landing.console import permissions
from landing.console.pages.base import actor, page


class GapsForm(forms.Form):
    gap = forms.TypedMultipleChoiceField(
        choices=lambda: StreamGap.objects.values_list("id", "id"),
        coerce=int,
        error_messages={"required": "Tick the gaps first."},
    )
    note = forms.CharField(required=False, max_length=500)


@page(permissions.ACKNOWLEDGE_GAPS)
@require_POST
def acknowledge(request: HttpRequest) -> HttpResponse:
    form = GapsForm(request.POST)
    if not form.is_valid():
        messages.error(request, " ".join(str(errors[0]) for errors in form.errors.values()))
    elif done := gaps.acknowledge(form.cleaned_data["gap"], actor(request), form.cleaned_data["note"]):
        messages.success(request, f"Acknowledged: gap {', '.join(str(gap.pk) for gap in done)}.")
    else:
        messages.info(request, "That had been acknowledged already.")
    return redirect("console:overview")
