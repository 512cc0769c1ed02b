"""Aliases over HTTP."""

from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem
from bunkerflow.web import bodies
from bunkerflow.web.envelope import invalid_request, ok
from bunkerflow.web.keys import Caller, Scope
from bunkerflow.web.openapi import page_of, success
from bunkerflow.web.paging import PageQuery, page
from bunkerflow.web.views import ApiView, validated
from ingestion.api import correction_shapes, mending_shapes
from ingestion.models import Alias
from ingestion.repair import aliases
from ingestion.repair.corrections import aliased

_TAGS = ["aliases"]


def alias_from(body: Mapping[str, str], caller: Caller) -> Alias:
    caller.require_source(body["sourceSystem"].lower())
    try:
        return aliases.checked(body["field"], body["spelling"], body["value"], body["sourceSystem"])
    except ValidationError as error:
        ((name, (cause,)),) = error.error_dict.items()
        field = "sourceSystem" if name == "source" else name
        raise invalid_request(Problem(field, str(cause.code), str(cause.message))) from None


class AliasesView(ApiView):
    queries = {"GET": PageQuery}

    @property
    def scope(self) -> Scope:  # type: ignore[override]
        return Scope.OPERATE if self.request.method == "POST" else Scope.READ

    @extend_schema(operation_id="listAliases", tags=_TAGS, responses=page_of(mending_shapes.AliasSerializer))
    def get(self, request: Request) -> Response:
        """Every alias, oldest first."""
        known = Alias.objects.order_by("id")
        if self.caller.sources:
            known = known.filter(source__in=["", *self.caller.sources])
        return ok(page(known, self.query, aliases.to_json))

    @extend_schema(
        operation_id="addAlias",
        tags=_TAGS,
        request=mending_shapes.NewAliasSerializer,
        responses=success(mending_shapes.AliasSerializer),
    )
    def post(self, request: Request) -> Response:
        """Says what a spelling of a port or a grade means, from the next record on. A repeat changes nothing."""
        alias = alias_from(validated(mending_shapes.NewAliasSerializer, bodies.json_value(request)), self.caller)
        return ok(aliases.to_json(aliases.save(alias, self.caller.name)))


class AliasView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(operation_id="removeAlias", tags=_TAGS, responses=success(correction_shapes.RemovedAliasSerializer))
    def delete(self, request: Request, id: int) -> Response:
        """Removes an alias, and lists the trades that it let through. /aliases/{id}/correct puts them right."""
        alias = get_object_or_404(Alias, pk=id)
        self.caller.require_source(alias.source)
        aliases.remove(alias, self.caller.name)
        return ok(aliases.to_json(alias) | aliased.passed_through(id, self.caller.sources).to_json())
