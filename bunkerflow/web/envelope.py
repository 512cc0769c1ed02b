"""The shape of every reply: `{"ok": true, "data": …}` or `{"ok": false, "error": …}`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem


class ApiError(Exception):
    """A failure with its HTTP reply. Raise this anywhere below a view to send its reply."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        details: Sequence[Problem] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.details = details
        self.headers = dict(headers or {})

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": str(self), "details": self.details}


def invalid_request(*problems: Problem) -> ApiError:
    return ApiError(400, "invalid_request", " ".join(problem.message for problem in problems), problems)


def ok(data: Any, status: int = 200) -> Response:
    return Response({"ok": True, "data": data}, status)


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return jsontext.dumps(data)


class AlwaysJson(DefaultContentNegotiation):
    """Answers whatever the Accept header says, and leaves `?format=` to the views."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
