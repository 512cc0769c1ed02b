"""The base class of every API view."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rest_framework.request import Request
from rest_framework.views import APIView

from bunkerflow.contract.problems import Problem, quote
from bunkerflow.web import bodies, keys
from bunkerflow.web.envelope import invalid_request
from bunkerflow.web.unknown_names import Shape


class ApiView(APIView):
    scope: keys.Scope | None
    """What the caller's key must allow. None opens the route to anyone; there is no default."""
    queries: ClassVar[Mapping[str, type[Shape]]] = {}
    """By method, the query parameters that the route takes. Any other is refused."""
    caller: keys.Caller
    query: dict[str, Any]

    metadata_class = None

    def check_permissions(self, request: Request) -> None:
        if self.scope is not None:
            self.caller = keys.authorize(request._request, self.scope)

    @property
    def default_response_headers(self) -> dict[str, str]:
        """Forbids caching.

        A proxy's cache knows nothing of X-Api-Key, and would give one caller's reply to the next.
        """
        return super().default_response_headers | {"Cache-Control": "no-store"}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        method = "GET" if request.method == "HEAD" else str(request.method)
        if method not in self.allowed_methods:
            return
        if method in ("GET", "DELETE") and self.scope is not None:
            validated(Shape, bodies.json_value(request))
        if request.META.get("QUERY_STRING") or method in self.queries:
            shape, given = self.queries.get(method, Shape), _parameters(request)
            if method == "GET":  # a search form sends its empty boxes too, whereas a bare dryRun is no false one
                given = {name: value for name, value in given.items() if value or name not in shape().fields}
            self.query = validated(shape, given)


def validated(shape: type[Shape], data: Any) -> dict[str, Any]:
    """Returns the checked values of a query string or a body. Anything wrong with them is a 400."""
    checked = shape(data=data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)


def _parameters(request: Request) -> dict[str, str]:
    for name, values in request.query_params.lists():
        if len(values) > 1:
            message = f"{quote(name)} is given {len(values)} times. It takes one value."
            raise invalid_request(Problem(quote(name)[1:-1], "repeated_name", message))
    return request.query_params.dict()
