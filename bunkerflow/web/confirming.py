"""Has an action on a list's selected rows ask first, and say how many it will change."""

from collections.abc import Callable
from functools import wraps
from hashlib import sha256
from typing import Any

from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import model_ngettext
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

_MOST_NAMED = 20
_SELECTION = ("action", "select_across", ACTION_CHECKBOX_NAME)

Action = Callable[[Any, HttpRequest, QuerySet[Any]], HttpResponse | None]


def asks_first(verb: str, consequence: str, applies_to: Q) -> Callable[[Action], Action]:
    """The action gets exactly the rows that were counted. If those are no longer the selection, it asks again."""

    def decorate(action: Action) -> Action:
        @wraps(action)
        def asking(admin: Any, request: HttpRequest, selected: QuerySet[Any]) -> HttpResponse | None:
            ids = sorted(set(selected.filter(applies_to).values_list("pk", flat=True)))
            rows, fingerprint = (
                admin.get_queryset(request).filter(pk__among=ids),
                sha256(repr(ids).encode()).hexdigest(),
            )
            if not ids:
                messages.warning(request, f"There is nothing to {verb.lower()} among those that you selected.")
                return None
            if request.POST.get("confirmed") == fingerprint:
                return action(admin, request, rows)
            command = f"{verb} {len(ids):,} {model_ngettext(admin.opts, len(ids))}"
            context = {
                "title": f"{command}?",
                "command": command,
                "consequence": consequence,
                "named": rows[:_MOST_NAMED],
                "unnamed": len(ids[_MOST_NAMED:]),
                "untouched": selected.count() - len(ids),
                "has_changed": "confirmed" in request.POST,
                "repeated": [(name, value) for name in _SELECTION for value in request.POST.getlist(name)],
                "fingerprint": fingerprint,
            }
            return TemplateResponse(request, "web/confirm.html", admin.admin_site.each_context(request) | context)

        return asking

    return decorate
