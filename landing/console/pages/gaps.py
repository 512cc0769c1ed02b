"""Acknowledging a gap in a Kafka topic, which the overview shows."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from bunkerflow.messaging import gaps
from landing.console import permissions
from landing.console.pages.base import actor, page


class NoteForm(forms.Form):
    note = forms.CharField(required=False, max_length=500)


@page(permissions.ACKNOWLEDGE_GAPS)
@require_POST
def acknowledge(request: HttpRequest, number: int) -> HttpResponse:
    form = NoteForm(request.POST)
    if not form.is_valid():
        messages.error(request, f"Gap {number} is not acknowledged. The note: {form.errors['note'][0]}")
        return redirect("console:overview")
    try:
        is_first = gaps.acknowledge([number], actor(request), form.cleaned_data["note"])
    except gaps.UnknownGap as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Gap {number} {'is' if is_first else 'was already'} acknowledged.")
    return redirect("console:overview")
