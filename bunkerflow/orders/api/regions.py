import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.orders.api import shapes
from bunkerflow.orders.api.base import OrdersView
from bunkerflow.orders.regions import shares, statements
from bunkerflow.web import bodies
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import failure, success


class SyncView(OrdersView):
    scope = Scope.REGIONS

    @extend_schema(
        operation_id="syncRegions",
        tags=["orders"],
        request=shapes.RegionMessageSerializer,
        responses={200: success(shapes.RegionMessageSerializer), 409: failure("The two disagree on who is who.")},
    )
    def post(self, request: Request) -> Response:
        """For peer regions only: merges the caller's state, and replies with this region's."""
        message = statements.decode(bodies.json_bytes(request), statements.Message)
        if not (self.caller.has_every_right or message.sender in self.caller.sources):
            raise ApiError(403, "region_not_allowed", f"This key is not bound to the region {message.sender}.")
        return ok(msgspec.to_builtins(shares.answer(message)))
