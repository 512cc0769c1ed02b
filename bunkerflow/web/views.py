"""The base class of every API view."""

from typing import Any

from rest_framework.request import Request
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from bunkerflow.web import keys


class ApiView(APIView):
    scope: keys.Scope | None
    """What the caller's key must allow. None opens the route to anyone; there is no default."""
    caller: keys.Caller

    metadata_class = None

    def check_permissions(self, request: Request) -> None:
        if self.scope is not None:
            self.caller = keys.authorize(request._request, self.scope)


def validated(serializer: type[Serializer[Any]], data: Any) -> dict[str, Any]:
    """The checked values of a query string or a body. Anything wrong with them is a 400."""
    checked = serializer(data=data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)
