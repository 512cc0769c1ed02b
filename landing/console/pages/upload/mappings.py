"""The saved mappings, each as TOML."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from ingestion.channels.files.mapping import listing, saving
from landing.console import permissions
from landing.console.pages.base import actor, page, render


@page(permissions.VIEW_MAPPINGS)
def listed(request: HttpRequest) -> HttpResponse:
    may_map = request.user.has_perms(permissions.MAP)
    forgetting = may_map and request.GET.get("forget")
    return render(
        request, "upload/mappings", "Mappings", mappings=listing.in_force(), may_map=may_map, forgetting=forgetting
    )


@page(permissions.MAP)
@require_POST
def forget(request: HttpRequest, id: int) -> HttpResponse:
    saving.forget(id, actor(request))
    messages.success(request, "The mapping is forgotten.")
    return redirect("console:mappings")
