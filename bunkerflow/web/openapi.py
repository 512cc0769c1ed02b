"""Describes the envelope, the key and the common errors once, for every operation."""

from functools import cache
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiResponse, extend_schema_field, inline_serializer
from rest_framework import serializers

from bunkerflow.web.unknown_names import Shape as Shape

Described = serializers.Serializer[Any]


class ProblemSerializer(Shape):
    field = serializers.CharField(allow_blank=True)
    code = serializers.CharField()
    message = serializers.CharField()


class ErrorSerializer(Shape):
    code = serializers.CharField()
    message = serializers.CharField()
    details = ProblemSerializer(many=True)


@extend_schema_field({"type": "boolean", "enum": [True]})
class _True(serializers.BooleanField):
    pass


@extend_schema_field({"type": "boolean", "enum": [False]})
class _False(serializers.BooleanField):
    pass


class FailureSerializer(Shape):
    ok = _False()
    error = ErrorSerializer()


@cache
def success(data: type[Described]) -> Described:
    return inline_serializer(f"{_name(data)}Reply", {"ok": _True(), "data": data()})


@cache
def page_of(item: type[Shape]) -> Described:
    numbers = {name: serializers.IntegerField() for name in ("count", "limit", "offset")}
    cursor = serializers.CharField(allow_null=True, help_text="Pass it as `after`. Null on the last page.")
    members = {"items": item(many=True), **numbers, "next": cursor}
    return success(type(inline_serializer(f"{_name(item)}Page", members)))


def failure(description: str) -> OpenApiResponse:
    return OpenApiResponse(FailureSerializer, description)


def _name(shape: type[Described]) -> str:
    return shape.__name__.removesuffix("Serializer")


class Schema(AutoSchema):
    def get_auth(self) -> list[dict[str, Any]]:
        return [{"ApiKey": []}] if self._scope else []

    def get_override_parameters(self) -> list[Any]:
        query = getattr(self.view, "queries", {}).get(self.method)
        return [query] if query else []

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation is None:
            return None
        if operation["responses"].pop("204", None):  # assumed of any DELETE, whereas ours reply like other routes
            operation["responses"]["200"] = self._get_response_for_code(self.get_response_serializers(), "200")
        common = {"400": "The request is malformed."}
        if self._scope:
            operation["x-scope"] = self._scope
            common |= {
                "401": "The API key is missing or not valid.",
                "403": f"The key lacks the scope {self._scope}, or is bound to other sources.",
                "429": "The key's rate is used up. See Retry-After.",
                "503": "The database is unavailable. See Retry-After.",
            }
        if "{" in self.path:
            common["404"] = "There is no such thing."
        if self.method != "GET":
            common |= {"413": "The body is too large.", "415": "The body is of another type."}
        for status, description in common.items():
            operation["responses"].setdefault(status, self._get_response_for_code(failure(description), status))
        operation["responses"] = dict(sorted(operation["responses"].items()))
        return operation

    @property
    def _scope(self) -> str:
        """Blank for a route that needs no key."""
        return str(getattr(self.view, "scope", None) or "")
