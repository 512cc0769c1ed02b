"""The webhooks, what was sent to each, and sending it again."""

from typing import get_args
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.views.decorators.http import require_POST

from bunkerflow.messaging.models import OutboxEntry
from ingestion.config.webhooks import Kind
from landing.console import permissions
from landing.console.pages.base import actor, page, render
from landing.webhooks import acts, status
from landing.webhooks.messages import Message
from landing.webhooks.models import Endpoint

_SHOWN = 10


class ActForm(forms.Form):
    act = forms.ChoiceField(choices=[(each, each) for each in ("test", "retry", "replay", "skip", "trades", "forget")])
    entry = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)
    since = forms.DateTimeField(required=False)


@page(permissions.VIEW_WEBHOOKS)
def webhooks(request: HttpRequest) -> HttpResponse:
    return render(request, "webhooks", "Webhooks", cards=list(map(_card, status.of_all())))


@page(permissions.OPERATE_WEBHOOKS)
@require_POST
def act(request: HttpRequest, id: int) -> HttpResponse:
    endpoint, form = get_object_or_404(Endpoint, id=id), ActForm(request.POST)
    try:
        messages.success(request, _do(endpoint, form, actor(request)))
    except acts.Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("console:webhooks")


def _do(endpoint: Endpoint, form: ActForm, by: str) -> str:
    match form.cleaned_data if form.is_valid() else None:
        case {"act": "test"}:
            acts.send_test(endpoint, by)
            return f"A test message is queued for {endpoint}."
        case {"act": "retry"}:
            acts.retry(endpoint, by)
            return f"What waits for {endpoint} is tried again now."
        case {"act": "replay", "entry": int(entry)}:
            acts.replay_message(endpoint, entry, by)
            return f"The message is queued for {endpoint} again."
        case {"act": "skip", "entry": int(entry)}:
            acts.skip_message(endpoint, entry, by)
            return f"The message is not sent to {endpoint}."
        case {"act": "trades", "since": since} if since:
            acts.replay_trades(endpoint, since, by)
            return f"Every event that has landed since {since:%Y-%m-%d %H:%M} UTC is sent to {endpoint}."
        case {"act": "forget"}:
            acts.forget(endpoint, by)
            return f"{endpoint} is forgotten."
    raise acts.Refused("Give a date, or choose a message.")


def _card(found: status.Status) -> dict[str, object]:
    settings, entries = found.settings, found.endpoint.entries
    shown = [*found.endpoint.waiting[:_SHOWN], *entries.exclude(published_at=None).order_by("-id")[:_SHOWN]]
    return {
        "status": found,
        "endpoint": found.endpoint,
        # Only the host: the rest of an address can be its secret.
        "address": settings and (f"${settings.url_env}" if settings.url_env else urlsplit(settings.url).hostname),
        "kinds": [kind for kind in get_args(Kind) if settings and settings.takes(kind)],
        "entries": [(entry, _message(entry)) for entry in shown],
    }


def _message(entry: OutboxEntry) -> Message | None:
    return next(map(Message, entry.bodies), None)


urlpatterns = [path("", webhooks, name="webhooks"), path("<int:id>/", act, name="webhook_act")]
