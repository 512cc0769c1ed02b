"""What every page of the console shares: the login, the permission check and the admin's frame."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import TemplateResponse

View = Callable[..., HttpResponseBase]


def page(needed: Sequence[str]) -> Callable[[View], View]:
    """Makes a view a page of the admin, for users with all of these permissions."""

    def protect(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            try:
                require(request, needed)
                return view(request, **arguments)
            except PermissionDenied:
                return render(request, "forbidden", "Not allowed", status=403)

        return admin.site.admin_view(checked)

    return protect


def require(request: HttpRequest, needed: Sequence[str]) -> None:
    if not request.user.has_perms(needed):
        raise PermissionDenied


def render(request: HttpRequest, template: str, title: str, *, status: int = 200, **context: Any) -> HttpResponse:
    frame = admin.site.each_context(request) | {"title": title}
    return TemplateResponse(request, f"console/{template}.html", frame | context, status=status)


def actor(request: HttpRequest) -> str:
    return request.user.get_username()
