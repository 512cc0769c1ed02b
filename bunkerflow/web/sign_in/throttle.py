"""Slows the guessing of passwords, without letting a stranger lock a user out.

django-axes counts failures by user and place. A browser that has signed in as the user before is a place of its own,
so nobody else's failures touch it. Any other place is an address. Addresses can be forged or many, so together they
also have a limit for each user.
"""

import secrets
from ipaddress import IPv6Network, ip_address
from typing import Any
from urllib.parse import urlsplit

from axes.handlers.database import AxesDatabaseHandler
from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from bunkerflow.web.middleware import Handler

MOST_FAILURES_FROM_NEW_BROWSERS = 15

_COOKIE = "known_browser"
_COOKIE_SECONDS = 365 * 24 * 3600
# django-axes stores a place as an address, so browsers are numbered in a block that is never routed.
_BROWSERS = IPv6Network("100::/64")


def place(request: HttpRequest) -> str | None:
    return _known_browser(request) or _address(request)


class Throttle(AxesDatabaseHandler):
    def is_locked(self, request: HttpRequest, credentials: dict[str, Any] | None = None) -> bool:
        if super().is_locked(request, credentials):
            return True
        if _known_browser(request):
            return False
        recent = AccessAttempt.objects.filter(
            username=get_client_username(request, credentials),
            attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
        ).values_list("ip_address", "failures_since_start")
        failures: int = sum(count for where, count in recent if not (where and ip_address(where) in _BROWSERS))
        return failures >= MOST_FAILURES_FROM_NEW_BROWSERS


def remember_browsers(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        if request.path_info == "/admin/login/" and response.status_code == 302 and request.user.is_authenticated:
            response.set_signed_cookie(
                _COOKIE,
                str(_BROWSERS[secrets.randbits(64)]),
                salt=request.user.get_username(),
                max_age=_COOKIE_SECONDS,
                path=request.path,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware


def _known_browser(request: HttpRequest) -> str | None:
    try:
        return request.get_signed_cookie(_COOKIE, salt=request.POST["username"], max_age=_COOKIE_SECONDS)
    except (KeyError, signing.BadSignature):
        return None


def _address(request: HttpRequest) -> str | None:
    """Returns the client's address: what the nearest proxy saw, if the caller can be one.

    The entries before the last are the client's own word.
    """
    peer: str | None = request.META.get("REMOTE_ADDR")
    hop = request.META.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
    try:
        has_port = hop.startswith("[") or hop.count(":") == 1
        client = ip_address((urlsplit(f"//{hop}").hostname or "") if has_port else hop)
        is_believed = not ip_address(peer or "").is_global and client not in _BROWSERS and "%" not in hop
    except ValueError:
        return peer
    return str(client) if is_believed else peer
