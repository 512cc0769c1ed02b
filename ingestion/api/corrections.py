"""Correcting trades and undoing imports over HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.web import bodies
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.keys import Caller, Scope
from bunkerflow.web.openapi import failure, page_of, success
from bunkerflow.web.paging import page
from bunkerflow.web.views import ApiView, validated
from ingestion.api import correction_shapes as shapes
from ingestion.models import Import
from ingestion.pipeline import imports
from ingestion.repair.corrections import aliased, correcting, undoing
from ingestion.repair.corrections.refusals import Refused

_TAGS = ["corrections"]


class CorrectView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="correctTrade",
        tags=_TAGS,
        request=shapes.CorrectionSerializer,
        responses={
            200: success(shapes.CorrectedSerializer),
            409: failure("The trade is cancelled, or no longer at the given revision."),
            422: failure("The patch breaks a rule, or names no field."),
        },
    )
    def post(self, request: Request, sourceSystem: str, sourceRecordId: str) -> Response:
        """Corrects or cancels a trade. That stands until its source changes the record."""
        self.caller.require_source(sourceSystem)
        body = validated(shapes.CorrectionSerializer, bodies.json_value(request))
        with _refusals():
            corrected = correcting.correct(
                sourceSystem,
                sourceRecordId,
                body.get("patch") or None,
                by=self.caller.name,
                reason=body["reason"],
                dry_run=body["dryRun"],
                seen_revision=body.get("revision"),
            )
        return ok(corrected.to_json())


class ImportsView(ApiView):
    scope = Scope.READ
    queries = {"GET": shapes.ImportsQuery}

    @extend_schema(operation_id="listImports", tags=_TAGS, responses=page_of(shapes.ImportSerializer))
    def get(self, request: Request) -> Response:
        """Every file, pull run and bulk repair, newest first."""
        found = Import.objects.order_by("-id")
        if source := self.query.get("sourceSystem", "").lower():
            self.caller.require_source(source)
            found = found.filter(source=source)
        if self.caller.sources:
            found = found.filter(source__in=self.caller.sources)
        if kind := self.query.get("kind"):
            found = found.filter(kind=kind)
        return ok(page(found, self.query, imports.to_json))


class UndoView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="undoImport",
        tags=_TAGS,
        request=shapes.JustificationSerializer,
        responses=success(shapes.UndoneSerializer),
    )
    def post(self, request: Request, id: int) -> Response:
        """Cancels the trades that it made, and restores those that it changed. A repeat does only what is left."""
        body = validated(shapes.JustificationSerializer, bodies.json_value(request))
        run = get_object_or_404(Import, pk=id)
        self.caller.require_source(run.source)
        return ok(undoing.undo(run, by=self.caller.name, reason=body["reason"], dry_run=body["dryRun"]).to_json())


class AliasTradesView(ApiView):
    scope = Scope.READ

    @extend_schema(operation_id="listAliasTrades", tags=_TAGS, responses=success(shapes.AliasedTradesSerializer))
    def get(self, request: Request, id: int) -> Response:
        """The live trades that have what this alias means or meant, also once it is removed."""
        _check_alias(id, self.caller)
        return ok(aliased.passed_through(id).to_json())


class CorrectAliasView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="correctAliasTrades",
        tags=_TAGS,
        request=shapes.AliasCorrectionSerializer,
        responses={200: success(shapes.AliasedTradesSerializer), 422: failure("The value is no port or grade.")},
    )
    def post(self, request: Request, id: int) -> Response:
        """Corrects or cancels the trades that passed through this alias. The alias itself stays as it is."""
        body = validated(shapes.AliasCorrectionSerializer, bodies.json_value(request))
        _check_alias(id, self.caller)
        with _refusals():
            by, reason = self.caller.name, body["reason"]
            return ok(aliased.correct(id, body.get("value"), by=by, reason=reason, dry_run=body["dryRun"]).to_json())


def _check_alias(id: int, caller: Caller) -> None:
    """Refuses a key that is not for every source which the alias has ever applied to."""
    with _refusals():
        for meaning in aliased.meanings(id):
            caller.require_source(meaning.source)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        status = 404 if refusal.code == "not_found" else 422 if refusal.problems else 409
        raise ApiError(status, refusal.code, str(refusal), refusal.problems) from None
