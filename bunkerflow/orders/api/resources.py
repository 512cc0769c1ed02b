from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem
from bunkerflow.orders.api import reading, shapes
from bunkerflow.orders.api.base import OrdersView
from bunkerflow.orders.models import Resource
from bunkerflow.orders.regions import shares
from bunkerflow.orders.regions.report import Report
from bunkerflow.orders.stock import resources
from bunkerflow.web.envelope import invalid_request, ok
from bunkerflow.web.openapi import Shape, failure, page_of, success
from bunkerflow.web.paging import PageQuery, page
from bunkerflow.web.views import validated

_TAGS = ["orders"]
_RESOURCE = success(shapes.ResourceSerializer)
_NOT_SELLING = failure("This region is catching up after a restore, or another installation has its name.")


def _keyed_body(request: Request, shape: type[Shape]) -> dict[str, Any]:
    given = reading.body(request, shape)
    return validated(shape, given | {"correlationId": reading.key(request, given)})


class ResourcesView(OrdersView):
    queries = {"GET": PageQuery}

    @extend_schema(operation_id="listResources", tags=_TAGS, responses=page_of(shapes.ResourceSerializer))
    def get(self, request: Request) -> Response:
        """All stock, by id, in tonnes."""
        return ok(page(Resource.objects.order_by("id"), self.query, Report().to_json))


class ResourceView(OrdersView):
    @extend_schema(operation_id="getResource", tags=_TAGS, responses=_RESOURCE)
    def get(self, request: Request, id: str) -> Response:
        """How many tonnes are available, reserved and consumed."""
        return ok(Report().to_json(resources.get(id)))

    @extend_schema(
        operation_id="putResource",
        tags=_TAGS,
        request=shapes.SetStockSerializer,
        responses={200: _RESOURCE, 409: failure("The region was renamed."), 503: _NOT_SELLING},
    )
    def put(self, request: Request, id: str) -> Response:
        """Sets how many tonnes can still be reserved, creating the resource if need be. To top up, use `receive`."""
        if not resources.is_id(id):
            raise invalid_request(Problem("id", "invalid", resources.ID_RULE))
        body = reading.checked_body(request, shapes.SetStockSerializer)
        return ok(Report().to_json(shares.put(id, body.get("name"), body["available"], self.caller.name)))

    @extend_schema(
        operation_id="removeResource",
        tags=_TAGS,
        responses={200: success(shapes.RemovedResourceSerializer), 409: failure("Orders or regions refer to it.")},
    )
    def delete(self, request: Request, id: str) -> Response:
        """Removes a resource that was made by mistake. The id must be spelt exactly."""
        shares.remove(id, self.caller.name)
        return ok({"id": id})


class ReceiveView(OrdersView):
    @extend_schema(
        operation_id="receiveStock",
        tags=_TAGS,
        parameters=[shapes.KEY_PARAMETER],
        request=shapes.ReceiveSerializer,
        responses={200: _RESOURCE, 409: failure("The key was used for another delivery."), 503: _NOT_SELLING},
    )
    def post(self, request: Request, id: str) -> Response:
        """Adds a delivery to what is available. A repeat adds nothing."""
        body = _keyed_body(request, shapes.ReceiveSerializer)
        resource, _ = shares.receive(id, body["quantity"], body["correlationId"], self.caller.name)
        return ok(Report().to_json(resource))


class TransferView(OrdersView):
    @extend_schema(
        operation_id="transferStock",
        tags=_TAGS,
        parameters=[shapes.KEY_PARAMETER],
        request=shapes.TransferSerializer,
        responses={200: _RESOURCE, 409: failure("The share is too small, or the key was used."), 503: _NOT_SELLING},
    )
    def post(self, request: Request, id: str) -> Response:
        """Gives part of this region's share to another. A repeat gives nothing more."""
        body = _keyed_body(request, shapes.TransferSerializer)
        resource, _ = shares.transfer(id, body["to"], body["quantity"], body["correlationId"], self.caller.name)
        return ok(Report().to_json(resource))
