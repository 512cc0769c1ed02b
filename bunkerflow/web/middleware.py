import re
import secrets
import time
from collections.abc import Callable
from http import HTTPMethod
from typing import Any

import structlog
from django.http import HttpRequest, HttpResponseBadRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin
from django_prometheus.middleware import PrometheusAfterMiddleware

from bunkerflow import tracing
from bunkerflow.web import bodies, errors
from bunkerflow.web.envelope import ApiError
from bunkerflow.web.serving.incoming import BodyWanted

log = structlog.get_logger(__name__)

Handler = Callable[[HttpRequest], HttpResponseBase]

_USABLE_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_POLLED_PATHS = ("/health", "/metrics", "/static/", "/mock-sources/")
_STRANGERS_FORM_BYTES = 64 * 1024
_USERS_FORM_BYTES = 128 * bodies.MIB  # past the limit on a file, which the upload page explains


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


def trace_requests(respond: Handler) -> Handler:
    """Makes each request a span, in its caller's trace. Its name is the route, since a path may hold an id."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith(_POLLED_PATHS):
            return respond(request)
        method = str(request.method) if request.method in HTTPMethod.__members__ else "_OTHER"
        with tracing.span(method, [tracing.from_headers(request.headers)], "server") as span:
            try:
                response = respond(request)
            except BodyWanted:
                span.is_dropped = True
                raise
            span.attributes |= {
                "http.request.method": method,
                "http.response.status_code": response.status_code,
                "bunkerflow.request_id": request.META["HTTP_X_REQUEST_ID"],
            }
            if match := request.resolver_match:
                span.name, span.attributes["http.route"] = f"{method} /{match.route}", f"/{match.route}"
            if response.status_code >= 500:
                span.error = str(response.status_code)
        return response

    return middleware if tracing.is_on() else respond


def ignore_trailing_slash(respond: Handler) -> Handler:
    """Serves a path with a final slash as the path without.

    A redirect would make most clients drop the body of a POST.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info != "/" and not request.path_info.startswith("/admin/"):
            request.path_info = request.path_info.removesuffix("/")
        return respond(request)

    return middleware


def refuse_nul_in_admin(respond: Handler) -> Handler:
    """Refuses an admin address that holds NUL.

    The admin hands its ids, filters and searches straight to the database, and PostgreSQL has no such text.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/admin/") and "%00" in request.get_full_path():
            return HttpResponseBadRequest("The address holds a NUL character (%00).", content_type="text/plain")
        return respond(request)

    return middleware


class ReceiveForms(MiddlewareMixin):
    """Has a page's form received before Django reads it. An API view asks for its body itself, after the key."""

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> HttpResponseBase | None:
        if hasattr(view, "cls") or request.method in ("GET", "HEAD"):
            return None
        try:
            bodies.require(request, _USERS_FORM_BYTES if request.user.is_authenticated else _STRANGERS_FORM_BYTES)
        except ApiError as error:
            return errors.reply(error)
        return None


class CountRequests(PrometheusAfterMiddleware):
    """Counts requests as django-prometheus does, but without a histogram for every method that a client invents."""

    def label_metric(self, metric: Any, request: HttpRequest, response: Any = None, **labels: str) -> Any:
        if "method" in labels:
            labels["method"] = self._method(request)
        return super().label_metric(metric, request, response, **labels)
