"""Closing a month, and how the closed ones stand."""

from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any

from django.contrib import messages
from django.db.models import Min
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from landing.closes import closing, open_items, standing, store
from landing.closes.pack import changes, months, tables
from landing.console import permissions
from landing.console.pages.base import actor, page, render
from landing.deals.models import Deal
from landing.deals.refusals import Refused
from landing.deals.upkeep import following

_MOST_ROWS = 500
_CAUSES = {
    "new": "Came after the close",
    "late_document": "A late document",
    "amended": "A document was amended",
    "cancelled": "A document was cancelled",
    "moved": "Moved to a later month",
    "rematched": "Matched otherwise",
    "settings": "The settings changed",
}


def _refusing(view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def explained(request: HttpRequest, **arguments: str) -> Any:
        try:
            return view(request, **arguments)
        except Refused as error:
            return render(request, "closes", "Closes", status=409, refusal=str(error))

    return explained


@page(permissions.VIEW_CLOSES)
@_refusing
def index(request: HttpRequest) -> HttpResponse:
    closes = store.closes()
    try:
        month = months.parse(request.GET.get("month") or _due(list(closes)))
    except ValueError as error:
        messages.error(request, str(error))
        return redirect("console:closes")
    context: dict[str, Any] = {"month": month, "closes": list(closes.values())[::-1], "most": _MOST_ROWS}
    if month in closes:
        found = standing.of(month)
        adjustments = [(each, _CAUSES[each.cause]) for each in found.adjustments[:_MOST_ROWS]]
        figures = {
            "Closed": found.close.record.closed,
            "Of that, for earlier periods": found.close.record.earlier_periods,
            "Adjustments since": found.current - found.close.record.closed,
            "Today": found.current,
        }
        context |= {"standing": found, "adjustments": adjustments, "pending": found.pending}
    else:
        pending, items = following.pending(), open_items.up_to(month)
        lines = list(changes.lines(standing.unfixed(month, closes), month))
        figures = {"Would be closed": tables.closed(lines), "Of that, for earlier periods": tables.earlier(lines)}
        context |= {"obstacle": closing.obstacle(month, list(closes)), "pending": pending}
        context |= {"items": items[:_MOST_ROWS], "item_count": len(items)}
    return render(request, "closes", "Closes", figures=figures, **context)


@page(permissions.CLOSE)
@require_POST
def close(request: HttpRequest) -> HttpResponse:
    try:
        month = months.parse(request.POST.get("month", ""))
    except ValueError as error:
        messages.error(request, str(error))
        return redirect("console:closes")
    try:
        made, is_new = closing.close(month, actor(request), with_open_items="with_open_items" in request.POST)
    except Refused as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"{month} {'is closed' if is_new else 'was closed already'}: {made.record.closed}.")
    return redirect(reverse("console:closes", query={"month": month}))


@page(permissions.VIEW_CLOSES)
@_refusing
def pack(request: HttpRequest, month: str) -> FileResponse:
    content = closing.pack(store.closed(store.closes(), month))
    return FileResponse(BytesIO(content), as_attachment=True, filename=f"close-{month}.zip")


def _due(closed: list[str]) -> str:
    """Returns the month after the last close or, before any, the first that has a delivery."""
    if closed:
        return months.after(closed[-1])
    first = Deal.objects.exclude(stage="ordered").aggregate(day=Min("date"))["day"]
    return months.of(first or timezone.now().date())


urlpatterns = [
    path("", index, name="closes"),
    path("close/", close, name="close"),
    path("<slug:month>/pack/", pack, name="pack"),
]
