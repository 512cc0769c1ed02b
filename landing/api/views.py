from typing import Any

from django.db import DatabaseError, InterfaceError
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.web import downloads
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.errors import RETRY_SOON
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import failure, page_of, success
from bunkerflow.web.paging import page
from bunkerflow.web.views import ApiView
from landing import queries, store
from landing.api import filters, shapes
from landing.models import LandedEvent
from landing.trades import export


def _to_json(row: LandedEvent) -> dict[str, Any]:
    return row.to_event().to_json()


class EventsView(ApiView):
    scope = Scope.READ
    queries = {"GET": filters.EventsQuery}

    @extend_schema(
        operation_id="listEvents",
        tags=["trades"],
        responses=page_of(shapes.EventSerializer),
    )
    def get(self, request: Request) -> Response:
        """Every landed revision of every trade, newest trade first."""
        query = self.query
        return ok(page(queries.events(query).filter(self.caller.narrow(query, "source_system")), query, _to_json))


class TradesView(ApiView):
    scope = Scope.READ
    queries = {"GET": filters.TradesQuery}

    @extend_schema(
        operation_id="listTrades",
        tags=["trades"],
        responses={
            (200, "application/json"): page_of(shapes.EventSerializer),
            (200, "text/csv"): str,
            (200, downloads.WORKBOOK_TYPE): bytes,
        },
    )
    def get(self, request: Request) -> HttpResponseBase:
        """Each trade's current revision, without cancelled trades."""
        query = self.query
        trades = queries.current_trades(query).filter(self.caller.narrow(query, "source_system"))
        if query["format"] in downloads.FORMATS:
            return downloads.response(export.table(trades), query["format"])
        return ok(page(trades, query, _to_json))


class SummaryView(ApiView):
    scope = Scope.READ
    queries = {"GET": filters.TradeFilter}

    @extend_schema(
        operation_id="summarizeTrades",
        tags=["trades"],
        responses=success(shapes.SummarySerializer),
    )
    def get(self, request: Request) -> Response:
        """Current trades by port and grade, the largest value first."""
        query = self.query
        rows = queries.summary(query, self.caller.narrow(query, "source_system"))
        return ok({"items": [row.to_json() for row in rows]})


class ReadinessView(ApiView):
    scope = None

    @extend_schema(
        operation_id="ready",
        tags=["service"],
        responses={200: success(shapes.ReadinessSerializer), 503: failure("The query store is unreachable.")},
    )
    def get(self, request: Request) -> Response:
        """Whether the query store answers, and how many events it holds."""
        try:
            return ok({"status": "ready", "landedEvents": store.landed_count()})
        except (DatabaseError, InterfaceError) as error:
            raise ApiError(503, "landing_unreachable", "The query store is unreachable.", headers=RETRY_SOON) from error
