from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem
from bunkerflow.orders.api import reading, shapes
from bunkerflow.orders.api.base import OrdersView
from bunkerflow.orders.api.fields import RESOURCE_ID, RESOURCE_ID_RULE
from bunkerflow.orders.models import Resource
from bunkerflow.orders.stock import inventory
from bunkerflow.web.envelope import invalid_request, ok
from bunkerflow.web.openapi import page_of, success
from bunkerflow.web.paging import PageQuery, page

_TAGS = ["orders"]


class ResourcesView(OrdersView):
    queries = {"GET": PageQuery}

    @extend_schema(operation_id="listResources", tags=_TAGS, responses=page_of(shapes.ResourceSerializer))
    def get(self, request: Request) -> Response:
        """All stock, by id, in tonnes."""
        return ok(page(Resource.objects.order_by("id"), self.query, inventory.to_json))


class ResourceView(OrdersView):
    @extend_schema(operation_id="getResource", tags=_TAGS, responses=success(shapes.ResourceSerializer))
    def get(self, request: Request, id: str) -> Response:
        """How many tonnes are available, reserved and consumed."""
        resource = Resource.objects.filter(id=id).first() if RESOURCE_ID.match(id) else None
        if resource is None:
            raise inventory.UnknownResource(id)
        return ok(inventory.to_json(resource))

    @extend_schema(
        operation_id="putResource",
        tags=_TAGS,
        request=shapes.SetStockSerializer,
        responses=success(shapes.ResourceSerializer),
    )
    def put(self, request: Request, id: str) -> Response:
        """Sets how many tonnes can still be reserved, creating the resource if need be."""
        if not RESOURCE_ID.match(id):
            raise invalid_request(Problem("id", "invalid", RESOURCE_ID_RULE))
        body = reading.checked_body(request, shapes.SetStockSerializer)
        return ok(inventory.to_json(inventory.put(id, body.get("name"), body["available"], self.caller.name)))
