import re
import secrets
import time
from collections.abc import Callable

import structlog
from django.http import HttpRequest, HttpResponseBadRequest, HttpResponseBase

log = structlog.get_logger(__name__)

Handler = Callable[[HttpRequest], HttpResponseBase]

_USABLE_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_POLLED_PATHS = ("/health/", "/metrics", "/static/")


def log_requests(respond: Handler) -> Handler:
    """Gives each request an id, and logs it without its headers, query or body."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        offered = request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = offered if _USABLE_REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        request.META["HTTP_X_REQUEST_ID"] = request_id
        started = time.perf_counter()
        with structlog.contextvars.bound_contextvars(request_id=request_id):
            response = respond(request)
            routine = request.path.startswith(_POLLED_PATHS) and response.status_code < 400
            (log.debug if routine else log.info)(
                "request",
                method=request.method,
                path=request.path,
                status=response.status_code,
                ms=round((time.perf_counter() - started) * 1000, 1),
            )
        response["X-Request-Id"] = request_id
        return response

    return middleware


def ignore_trailing_slash(respond: Handler) -> Handler:
    """A redirect would make most clients drop the body of a POST."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info != "/" and not request.path_info.startswith("/admin/"):
            request.path_info = request.path_info.removesuffix("/")
        return respond(request)

    return middleware


def refuse_nul_in_admin(respond: Handler) -> Handler:
    """The admin hands its ids, filters and searches straight to the database, and PostgreSQL has no such text."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/admin/") and "%00" in request.get_full_path():
            return HttpResponseBadRequest("The address holds a NUL character (%00).", content_type="text/plain")
        return respond(request)

    return middleware
