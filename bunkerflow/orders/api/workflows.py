from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.orders.api import reading, replies, shapes
from bunkerflow.orders.api.base import OrdersView
from bunkerflow.orders.models import Workflow
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.workflow import dispatch, lifecycle, saga
from bunkerflow.web.envelope import ok
from bunkerflow.web.openapi import Shape, failure, page_of, success
from bunkerflow.web.paging import page
from bunkerflow.web.views import validated

_TAGS = ["orders"]
_WORKFLOW = success(shapes.WorkflowSerializer)
_ILLEGAL = failure("The workflow's state does not allow this.")
_NOT_NOW = failure("The circuit breaker is open, there is no carrier, or the work is not finished yet.")


class WorkflowsView(OrdersView):
    queries = {"GET": shapes.WorkflowQuery}

    @extend_schema(
        operation_id="listWorkflows",
        tags=_TAGS,
        responses=page_of(shapes.WorkflowSerializer),
    )
    def get(self, request: Request) -> Response:
        """Workflows, newest first."""
        query = self.query
        filters = {"status": query.get("status"), "correlation_id": query.get("correlationId")}
        matching = replies.with_details().filter(**{name: value for name, value in filters.items() if value})
        return ok(page(matching.order_by("-created_at", "-id"), query, replies.to_json))

    @extend_schema(
        operation_id="createWorkflow",
        tags=_TAGS,
        parameters=[shapes.KEY_PARAMETER],
        request=shapes.NewWorkflowSerializer,
        responses={200: _WORKFLOW, 409: failure("The key was used with another payload.")},
    )
    def post(self, request: Request) -> Response:
        """Creates the key's workflow, or returns it if it exists."""
        body = reading.body(request, shapes.NewWorkflowSerializer)
        key, payload = reading.key(request, body), reading.payload(body)
        reading.check_payload(payload, self.caller)
        try:
            workflow, _ = lifecycle.create(key, payload)
        except lifecycle.Pruned as pruned:
            return ok(replies.of_pruned(pruned.remains, payload))
        return ok(replies.current(workflow.id))


class WorkflowView(OrdersView):
    @extend_schema(operation_id="getWorkflow", tags=_TAGS, responses=_WORKFLOW)
    def get(self, request: Request, id: str) -> Response:
        """One workflow, with its reservation, steps, events and projection."""
        return ok(replies.current(reading.workflow_id(id)))


class ReserveView(OrdersView):
    @extend_schema(
        operation_id="reserveStock",
        tags=_TAGS,
        request=shapes.ReserveSerializer,
        responses={200: _WORKFLOW, 409: failure("There is too little stock, or the state does not allow this.")},
    )
    def post(self, request: Request, id: str) -> Response:
        """Sets stock aside until the workflow ends."""
        workflow_id = reading.workflow_id(id)
        body = reading.checked_body(request, shapes.ReserveSerializer)
        lifecycle.reserve(workflow_id, body["resourceId"], body["quantity"], body.get("expiresInSeconds"))
        return ok(replies.current(workflow_id))


class DispatchView(OrdersView):
    @extend_schema(
        operation_id="dispatchWorkflow",
        tags=_TAGS,
        request=shapes.DispatchSerializer,
        responses={
            200: success(shapes.DispatchedSerializer),
            409: _ILLEGAL,
            502: failure("The carrier failed, and the dispatch is now a dead letter."),
            503: _NOT_NOW,
        },
    )
    def post(self, request: Request, id: str) -> Response:
        """Books a barge with the carrier. Sending it again never books a second one."""
        workflow_id = reading.workflow_id(id)
        body = reading.checked_body(request, shapes.DispatchSerializer)
        booking = dispatch.dispatch(workflow_id, body["destinationAddress"], body.get("mode") or "")
        return ok(replies.current(workflow_id) | {"attemptCount": booking.attempts})


class _EndView(OrdersView):
    ending: Status

    @extend_schema(tags=_TAGS, request=None, responses={200: _WORKFLOW, 409: _ILLEGAL})
    def post(self, request: Request, id: str) -> Response:
        workflow_id = reading.workflow_id(id)
        reading.body(request, Shape)
        if self.ending == Status.COMPLETED:
            reading.check_trade(Workflow.objects.get(id=workflow_id).payload, self.caller)
        lifecycle.end(workflow_id, self.ending, self.caller.name)
        return ok(replies.current(workflow_id))


@extend_schema_view(post=extend_schema(operation_id="completeWorkflow"))
class CompleteView(_EndView):
    """Consumes the reservation, and ingests the payload's trade if it has one."""

    ending = Status.COMPLETED


@extend_schema_view(post=extend_schema(operation_id="failWorkflow"))
class FailView(_EndView):
    """Ends a workflow in any unfinished state. Its stock is freed, and its booking and payment are undone."""

    ending = Status.FAILED


@extend_schema_view(post=extend_schema(operation_id="cancelWorkflow"))
class CancelView(_EndView):
    """Frees the stock, and undoes the booking and the payment."""

    ending = Status.CANCELLED


class SagaView(OrdersView):
    @extend_schema(
        operation_id="runSaga",
        tags=_TAGS,
        parameters=[shapes.KEY_PARAMETER],
        request=shapes.SagaSerializer,
        responses={
            200: _WORKFLOW,
            404: failure("There is no such resource."),
            409: failure("There is too little stock, the key was used for another order, or someone ended the saga."),
            422: failure("A step failed, and the finished ones were undone."),
            503: _NOT_NOW,
        },
    )
    def post(self, request: Request) -> Response:
        """Reserves, dispatches and pays, or undoes what it did. A repeat gets the same answer."""
        given = reading.body(request, shapes.SagaSerializer)
        key = reading.key(request, given)
        body = validated(shapes.SagaSerializer, given | {"correlationId": key})
        order = saga.Request(
            resource_id=body["resourceId"],
            quantity=body["quantity"],
            destination=body["destinationAddress"],
            amount=body["amount"],
            simulate_payment_failure=body["simulatePaymentFailure"],
            trade=body.get("trade"),
        )
        reading.check_payload(order.to_payload(), self.caller)
        try:
            return ok(replies.current(saga.run(key, order, body.get("mode") or "")))
        except lifecycle.Pruned as pruned:
            return ok(replies.of_pruned(pruned.remains, order.to_payload()))
