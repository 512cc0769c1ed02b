from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import event_id
from bunkerflow.web import bodies
from bunkerflow.web.envelope import ApiError, invalid_request, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import failure, success
from bunkerflow.web.views import ApiView
from ingestion.api import shapes
from ingestion.channels import push
from ingestion.pipeline.records import COUNTED_AS, Outcome, RawRecord, Result
from ingestion.pipeline.results import Counts
from ingestion.values import codes


class _PushView(ApiView):
    scope = Scope.INGEST

    def ingest(self, records: Sequence[RawRecord]) -> Sequence[Result]:
        """Runs the records through the pipeline.

        A key that is bound to other sources has the whole request refused, so that nothing of it is stored.
        """
        for source in {record.source for record in records} - {""}:
            self.caller.require_source(source)
        return push.submit(records)


class IngestView(_PushView):
    @extend_schema(
        operation_id="ingest",
        tags=["ingest"],
        request=shapes.SubmissionSerializer,
        responses={
            200: OpenApiResponse(success(shapes.ReceiptSerializer), "Duplicate or Stale: nothing changed."),
            202: OpenApiResponse(success(shapes.ReceiptSerializer), "Accepted, Amended or Cancelled."),
            409: failure("The record conflicts with its trade, and is now a dead letter."),
            422: failure("The record is unreadable or invalid, and is now a dead letter."),
        },
    )
    def post(self, request: Request) -> Response:
        """Takes one trade, amendment or cancellation. Sending it again is always safe."""
        record = push.submission(jsontext.parse(bodies.json_bytes(request)), _origin(request))
        [result] = self.ingest([record])
        if result.outcome is Outcome.REJECTED:
            raise _rejection(result)
        return ok(_receipt(result), 202 if COUNTED_AS[result.outcome] == "accepted" else 200)


class IngestBatchView(_PushView):
    @extend_schema(
        operation_id="ingestBatch",
        tags=["ingest"],
        request=shapes.SubmissionSerializer(many=True),
        responses=success(shapes.BatchResultSerializer),
    )
    def post(self, request: Request) -> Response:
        """Takes 1 to 500 records in one transaction. A bad one does not affect the others."""
        results = self.ingest(push.batch(bodies.json_bytes(request), _origin(request)))
        return ok({**Counts().add(results).to_json(), "results": [_item(result) for result in results]})


def _origin(request: Request) -> str:
    return f"request {request.META['HTTP_X_REQUEST_ID']}"


def _receipt(result: Result) -> dict[str, Any]:
    stands = result.outcome is not Outcome.REJECTED
    return {
        "outcome": result.outcome,
        "eventId": event_id(*result.candidate.key, result.revision) if stands else None,
        "revision": result.revision if stands else None,
        "warnings": [],
    }


def _item(result: Result) -> dict[str, Any]:
    source, record_id = result.candidate.key
    item = {"sourceSystem": source or None, "sourceRecordId": record_id or None, **_receipt(result)}
    if result.outcome is Outcome.REJECTED:
        item["error"] = _rejection(result).to_json()
    return item


def _rejection(result: Result) -> ApiError:
    first = result.problems[0]
    if first.code == "record_too_large":
        return ApiError(413, first.code, first.message, result.problems)
    if result.candidate.record.fields is None:
        return invalid_request(*result.problems)
    if result.code in codes.CONFLICTS:
        return ApiError(409, result.code, first.message, result.problems)
    fields = ", ".join(dict.fromkeys(problem.field for problem in result.problems))
    return ApiError(422, result.code, f"The record was rejected. See details for {fields}.", result.problems)
