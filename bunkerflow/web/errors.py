"""Turns every failure into the envelope, inside a view or outside one."""

import sys
from collections.abc import Iterator
from typing import Any

import structlog
from django.http import Http404, HttpRequest, HttpResponse
from django.views import defaults
from rest_framework import exceptions

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from bunkerflow.database.outages import DATABASE_AWAY, describe
from bunkerflow.web.envelope import ApiError, invalid_request

log = structlog.get_logger(__name__)

RETRY_SOON = {"Retry-After": "5"}


def handle_exception(error: Exception, context: Any) -> HttpResponse | None:
    """Turns a view's error into its reply, for DRF.

    None lets a fault in the program go on to Django, which logs it and calls `server_error`.
    """
    match error:
        case ApiError():
            return reply(error)
        case jsontext.JsonError():
            return reply(invalid_request(error.problem))
        case exceptions.ValidationError():
            return reply(invalid_request(*_problems(error.detail)))
        case exceptions.APIException():
            return reply(ApiError(error.status_code, error.default_code, str(error.detail)))
        case Http404():
            return reply(ApiError(404, "not_found", "There is nothing at this address."))
    return _database_away(error) if isinstance(error, DATABASE_AWAY) else None


def reply(error: ApiError) -> HttpResponse:
    body = jsontext.dumps({"ok": False, "error": error.to_json()})
    headers = {"Content-Length": str(len(body)), **error.headers}
    return HttpResponse(body, "application/json", error.status, headers=headers)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return reply(ApiError(400, "invalid_request", f"The request is malformed ({type(exception).__name__})."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/admin/"):
        return defaults.page_not_found(request, exception)
    return reply(ApiError(404, "not_found", "There is no such route. GET / lists them."))


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(error := sys.exception(), DATABASE_AWAY):
        return _database_away(error)
    return reply(ApiError(500, "internal_error", "The request failed. The log has its X-Request-Id."))


def _database_away(error: Exception) -> HttpResponse:
    log.error("database_unavailable", error=describe(error))
    message = "The database is unavailable. Send the request again: a repeat is safe."
    return reply(ApiError(503, "database_unavailable", message, headers=RETRY_SOON))


def _problems(detail: Any, field: str = "") -> Iterator[Problem]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _problems(inner, field if name == "non_field_errors" else f"{field}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _problems(inner, field)
    else:
        message = f"{field}: {detail}" if field else str(detail)
        yield Problem(field, detail.code, message.encode(errors="backslashreplace").decode())
