"""The audit log's checkpoint, keys and proofs over HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.audit import kinds
from bunkerflow.audit.kinds import Kind
from bunkerflow.audit.published import NotSealedYet, Published
from bunkerflow.audit.tlog import notes
from bunkerflow.audit.tree import Damaged
from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import ApiError, invalid_request, ok
from bunkerflow.web.keys import Scope, authorize
from bunkerflow.web.openapi import Shape, failure, success
from bunkerflow.web.views import ApiView

_NOT_YET = {409: failure("It is not sealed yet, or the log is damaged.")}


class ProofQuery(Shape):
    eventId = serializers.UUIDField(required=False, help_text="Of a trade's event, or of an order's.")
    actId = serializers.IntegerField(required=False, min_value=1, max_value=2**62, help_text="An `id` of /audit.")


class ConsistencyQuery(Shape):
    def get_fields(self) -> dict[str, serializers.Field]:  # type: ignore[type-arg]
        return {name: serializers.IntegerField(min_value=0, help_text="A tree size.") for name in ("from", "to")}


class VerifierKeySerializer(Shape):
    algorithm = serializers.CharField()
    verifierKey = serializers.CharField()


class VerifierKeysSerializer(Shape):
    items = VerifierKeySerializer(many=True)


class ConsistencySerializer(Shape):
    proof = serializers.ListField(child=serializers.CharField(), help_text="Hashes, in base64.")


class InclusionSerializer(ConsistencySerializer):
    leaf = serializers.CharField(help_text="JSON, in base64.")
    index = serializers.IntegerField()
    treeSize = serializers.IntegerField()
    checkpoint = serializers.CharField()


class CheckpointView(ApiView):
    scope = Scope.READ

    @extend_schema(
        operation_id="getCheckpoint", tags=["audit"], responses={(200, "text/plain"): OpenApiTypes.STR, **_NOT_YET}
    )
    def get(self, request: Request) -> HttpResponse:
        """The latest checkpoint, as a signed note. Keep copies of it elsewhere."""
        with _explained():
            log = Published()
            return HttpResponse(log.note, "text/plain; charset=utf-8")


class KeysView(ApiView):
    scope = Scope.READ

    @extend_schema(
        operation_id="listVerifierKeys", tags=["audit"], responses={200: success(VerifierKeysSerializer), **_NOT_YET}
    )
    def get(self, request: Request) -> Response:
        """The public keys that have signed checkpoints, the latest first."""
        with _explained():
            log = Published()
            return ok(log.keys_json())


class ProofView(ApiView):
    scope = Scope.READ
    queries = {"GET": ProofQuery}

    @extend_schema(
        operation_id="getInclusionProof",
        tags=["audit"],
        responses={200: success(InclusionSerializer), 404: failure("There is no such event or act."), **_NOT_YET},
    )
    def get(self, request: Request) -> Response:
        """The leaf of an event or an act, and the proof that the latest checkpoint covers it."""
        if len(self.query) != 1:
            raise invalid_request(Problem("eventId", "required", "Give either eventId or actId."))
        [(parameter, id)] = self.query.items()
        candidates = [kind for kind in kinds.registered if (kind.name == "act") == (parameter == "actId")]
        with _explained():
            try:
                log = Published()
            except NotSealedYet:
                _require_known(candidates, id)
                raise
            for _, proof in log.proofs(kind.leaf_name(id) for kind in candidates):
                self._require_right_to(request, proof.leaf)
                return ok(log.to_json(proof))
            _require_known(candidates, id)
            raise NotSealedYet(log.stopped_by or "It is not sealed yet. Ask again in a few seconds.")

    def _require_right_to(self, request: Request, leaf: bytes) -> None:
        about = msgspec.json.decode(leaf, type=_About)
        self.caller.require_source(about.source_system)
        if about.kind == "orderStep":
            authorize(request._request, Scope.ORDERS)


class ConsistencyView(ApiView):
    scope = Scope.READ
    queries = {"GET": ConsistencyQuery}

    @extend_schema(
        operation_id="getConsistencyProof", tags=["audit"], responses={200: success(ConsistencySerializer), **_NOT_YET}
    )
    def get(self, request: Request) -> Response:
        """The proof that the log at one size is the beginning of the log at another."""
        old_size, size = self.query["from"], self.query["to"]
        with _explained():
            log = Published()
            if not old_size <= size <= log.checkpoint.size:
                message = f"from must not be above to, nor to above the log's size, which is {log.checkpoint.size}."
                raise ApiError(400, "invalid_range", message, [Problem("to", "invalid_range", message)])
            return ok({"proof": msgspec.to_builtins(log.consistency_proof(old_size, size))})


class _About(msgspec.Struct, rename="camel"):
    kind: str
    source_system: str = ""


def _require_known(candidates: list[Kind], id: object) -> None:
    def is_stored() -> bool:
        return any(kind.records(pk=str(id)).exists() for kind in candidates)

    # It may land while those on their way are searched.
    if not (is_stored() or any(kind.is_on_its_way(str(id)) for kind in candidates) or is_stored()):
        raise ApiError(404, "not_found", "There is no event or act with this id.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except NotSealedYet as error:
        raise ApiError(409, "not_sealed_yet", str(error)) from None
    except (Damaged, notes.Invalid) as error:
        raise ApiError(409, "log_damaged", f"{error} Run `bunkerflow audit verify`.") from None
