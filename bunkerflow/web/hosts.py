"""The names that the service answers to, and what it says when a proxy hides the one that a browser used."""

import re

import structlog
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, HttpResponseForbidden
from django.http.request import validate_host

from bunkerflow.contract.problems import quote
from bunkerflow.web import errors
from bunkerflow.web.envelope import ApiError
from bunkerflow.web.middleware import Handler

log = structlog.get_logger(__name__)

# Probes, scrapers and the demo's pulls come straight to the port, by whatever address it has.
_ANY_HOST = re.compile(r"/(health|metrics|mock-sources)(/|$)")


def refuse_other_hosts(respond: Handler) -> Handler:
    """Refuses a request for a host that is not allowed.

    Django checks the name only when something asks for it, which no API call does.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        host = re.sub(r"\.?(:\d*)?$", "", request.META.get("HTTP_HOST", request.META["SERVER_NAME"]).lower())
        if validate_host(host, settings.ALLOWED_HOSTS) or _ANY_HOST.match(request.path_info):
            return respond(request)
        message = f"The host {quote(host)} is not one of BUNKERFLOW_ALLOWED_HOSTS."
        return errors.reply(ApiError(400, "invalid_request", message))

    return middleware


def form_refused(request: HttpRequest, reason: str = "") -> HttpResponseBase:
    """Explains a failed check against cross-site forms. Django calls it."""
    advice = "Allow cookies, and open the page again."
    if reason.startswith(("Origin", "Referer")):
        advice = "Behind a proxy, set BUNKERFLOW_PUBLIC_URL to the address that browsers use."
    log.warning("form_refused", reason=reason, advice=advice)
    return HttpResponseForbidden(f"The form was refused. {reason}\n{advice}", content_type="text/plain; charset=utf-8")
