"""Mending dead letters over HTTP."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem, quote
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.web import bodies
from bunkerflow.web.dead_letters import DeadLetterSerializer, to_json
from bunkerflow.web.envelope import ApiError, invalid_request, ok
from bunkerflow.web.keys import Caller, Scope
from bunkerflow.web.openapi import Shape, failure, success
from bunkerflow.web.views import ApiView, validated
from ingestion.api import mending_shapes
from ingestion.api.aliases import alias_from
from ingestion.models import Alias
from ingestion.repair import advice, mending
from ingestion.repair.edits import Edit
from ingestion.repair.replaying import ReplayRequest
from ingestion.repair.selection import MIXED_CURRENCIES, Selection, groups
from ingestion.values import codes

_TAGS = ["dead letters"]


class ReplayView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="replayDeadLetter",
        tags=_TAGS,
        request=mending_shapes.ReplaySerializer,
        responses={
            200: success(mending_shapes.ReplayedSerializer),
            409: failure("The letter is not open, or its record met a conflict. A patch is then kept."),
            422: failure("It still fails, and stays open."),
        },
    )
    def post(self, request: Request, id: int) -> Response:
        """Tries one letter again. This applies a version_conflict, possible_replay, different_trade or change_held."""
        letter = _letter(id, self.caller)
        body = validated(mending_shapes.ReplaySerializer, bodies.json_value(request))
        wanted = ReplayRequest(self.caller.name, _edit(body), body["overwrite"])
        try:
            attempt = mending.replay(letter, wanted, dry_run=body["dryRun"])
        except mending.NotOpen:
            raise _not_open(id) from None
        if not attempt.resolution:
            message = " ".join(problem.message for problem in attempt.problems)
            raise ApiError(409 if attempt.code in codes.CONFLICTS else 422, attempt.code, message, attempt.problems)
        return ok(to_json(_letter(id, self.caller)) | attempt.to_json())


class DiscardView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="discardDeadLetter",
        tags=_TAGS,
        request=mending_shapes.DiscardSerializer,
        responses={200: success(DeadLetterSerializer), 409: failure("The letter is not open.")},
    )
    def post(self, request: Request, id: int) -> Response:
        """Closes a letter. Its record never lands, whatever changes, unless the letter is reopened."""
        letter = _letter(id, self.caller)
        body = validated(mending_shapes.DiscardSerializer, bodies.json_value(request))
        if not mending.discard([letter.pk], body["reason"], self.caller.name):
            raise _not_open(id)
        return ok(to_json(_letter(id, self.caller)))


class ReopenView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="reopenDeadLetter",
        tags=_TAGS,
        request=None,
        responses={200: success(DeadLetterSerializer), 409: failure("The letter is not discarded.")},
    )
    def post(self, request: Request, id: int) -> Response:
        """Takes back a discard. The letter can then be replayed, and its record may land."""
        letter = _letter(id, self.caller)
        validated(Shape, bodies.json_value(request))
        if not mending.reopen([letter.pk], self.caller.name):
            raise ApiError(409, "letter_not_discarded", f"Dead letter {id} is {_letter(id, self.caller).state}.")
        return ok(to_json(_letter(id, self.caller)))


class BulkReplayView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="replayDeadLetters",
        tags=_TAGS,
        request=mending_shapes.BulkReplaySerializer,
        responses=success(mending_shapes.TallySerializer),
    )
    def post(self, request: Request) -> Response:
        """Replays the open letters that match, oldest first. A run that was cut short can be sent again.

        It applies conflicts only if the filter names their code, and never undoes a correction made by hand.
        """
        body = validated(mending_shapes.BulkReplaySerializer, bodies.json_value(request))
        selection = _selection(body.get("filter") or {}, self.caller)
        alias = _alias(body["alias"], selection, self.caller) if "alias" in body else None
        wanted = ReplayRequest(self.caller.name, _edit(body), named_code=selection.code.lower())
        if selection.mixes_currencies(wanted.edit):
            raise invalid_request(MIXED_CURRENCIES)
        tally = mending.replay_many(selection.picks(body.get("limit")), wanted, alias=alias, dry_run=body["dryRun"])
        return ok(tally.to_json())


class BulkDiscardView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="discardDeadLetters",
        tags=_TAGS,
        request=mending_shapes.BulkDiscardSerializer,
        responses=success(mending_shapes.DiscardedSerializer),
    )
    def post(self, request: Request) -> Response:
        """Discards the open letters that match."""
        body = validated(mending_shapes.BulkDiscardSerializer, bodies.json_value(request))
        ids = [pick.id for pick in _selection(body["filter"], self.caller).picks()]
        return ok({"discarded": mending.discard(ids, body["reason"], self.caller.name)})


class BulkReopenView(ApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="reopenDeadLetters",
        tags=_TAGS,
        request=mending_shapes.BulkReopenSerializer,
        responses=success(mending_shapes.ReopenedSerializer),
    )
    def post(self, request: Request) -> Response:
        """Reopens the discarded letters that match."""
        body = validated(mending_shapes.BulkReopenSerializer, bodies.json_value(request))
        selection = replace(_selection(body["filter"], self.caller), state=DeadLetter.State.DISCARDED)
        return ok({"reopened": mending.reopen([pick.id for pick in selection.picks()], self.caller.name)})


class GroupsView(ApiView):
    scope = Scope.READ

    @extend_schema(operation_id="groupDeadLetters", tags=_TAGS, responses=success(mending_shapes.GroupsSerializer))
    def get(self, request: Request) -> Response:
        """Open letters by source, field and cause, the largest group first, each with what will mend it."""
        items = [
            {
                "sourceSystem": group.source,
                "kind": group.kind,
                "field": group.field,
                "code": group.code,
                "letters": group.letters,
                "lastSeenAt": group.last_seen_at.isoformat(),
                "advice": advice.on(group.kind, group.code).sentence,
            }
            for group in groups(Selection(allowed_sources=self.caller.sources))
        ]
        return ok({"items": items})


def _letter(id: int, caller: Caller) -> DeadLetter:
    letter = get_object_or_404(DeadLetter, pk=id)
    caller.require_source(letter.source)
    return letter


def _edit(body: Mapping[str, Any]) -> Edit:
    return Edit(body.get("patch") or {}, body.get("fields"), body.get("decimal"), body.get("dateOrder"))


def _selection(given: Mapping[str, str], caller: Caller) -> Selection:
    if source := given.get("sourceSystem", "").lower():
        caller.require_source(source)
    kind, field, code, value = (given.get(name, "") for name in ("kind", "field", "code", "value"))
    return Selection(source, kind, field, code, value, allowed_sources=caller.sources)


def _alias(given: Mapping[str, str], selection: Selection, caller: Caller) -> Alias:
    """Reads the alias of a bulk replay. An alias reaches no further than the filter that it comes with."""
    source = given["sourceSystem"].lower() or selection.source
    if selection.source not in ("", source):
        message = f"The alias is for {quote(source)}, and the filter for {quote(selection.source)}."
        raise invalid_request(Problem("alias.sourceSystem", "invalid", message))
    return alias_from({**given, "sourceSystem": source}, caller)


def _not_open(id: int) -> ApiError:
    return ApiError(409, "letter_not_open", f"Dead letter {id} is already {DeadLetter.objects.get(pk=id).state}.")
