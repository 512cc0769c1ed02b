"""The routes that read deals and breaks."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.web import downloads
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import page_of, success
from bunkerflow.web.paging import page
from bunkerflow.web.views import ApiView
from landing.deals.api import replies, requests
from landing.deals.models import Deal
from landing.deals.refusals import NotFound, Refused
from landing.deals.reports import queries, summary, tables

TAGS = ["deals"]


class DealsApiView(ApiView):
    """A deal's every figure comes from several sources, so a key that is bound to some is refused."""

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.caller.require_source("")

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Refused):
            exc = ApiError(404 if isinstance(exc, NotFound) else 409, exc.code, str(exc))
        return super().handle_exception(exc)


def found_deal(id: str) -> Deal:
    if not (deal := queries.deal(id)):
        raise NotFound("There is no such deal.")
    return deal


def _or_a_file(shape: Any) -> dict[Any, Any]:
    return {(200, "application/json"): shape, (200, "text/csv"): str, (200, downloads.WORKBOOK_TYPE): bytes}


class DealsView(DealsApiView):
    scope = Scope.READ
    queries = {"GET": requests.DealsQuery}

    @extend_schema(operation_id="listDeals", tags=TAGS, responses=_or_a_file(page_of(replies.DealSerializer)))
    def get(self, request: Request) -> HttpResponseBase:
        """Deals, the newest first."""
        deals = queries.deals(self.query)
        if self.query["format"] in downloads.FORMATS:
            return downloads.response(tables.of_deals(deals), self.query["format"])
        found = page(deals, self.query, lambda deal: deal)
        return ok(found | {"items": replies.deals_json(found["items"])})


class DealView(DealsApiView):
    scope = Scope.READ

    @extend_schema(operation_id="getDeal", tags=TAGS, responses=success(replies.DealSerializer))
    def get(self, request: Request, id: str) -> Response:
        """One deal, by its id or by one that it had before."""
        return ok(replies.deals_json([found_deal(id)])[0])


class SummaryView(DealsApiView):
    scope = Scope.READ
    queries = {"GET": requests.SummaryQuery}

    @extend_schema(
        operation_id="summarizeDeals", tags=TAGS, responses=_or_a_file(success(replies.DealSummarySerializer))
    )
    def get(self, request: Request) -> HttpResponseBase:
        """Tonnes, value and margin over deals, the largest value first, and what is in no deal."""
        by, format = self.query["by"], self.query["format"]
        if format in downloads.FORMATS:
            return downloads.response(tables.of_summary(by, summary.rows(by, self.query)), format)
        return ok(summary.summarize(by, self.query).to_json())


class BreaksView(DealsApiView):
    scope = Scope.READ
    queries = {"GET": requests.BreaksQuery}

    @extend_schema(operation_id="listBreaks", tags=TAGS, responses=page_of(replies.BreakSerializer))
    def get(self, request: Request) -> Response:
        """Disagreements between documents, with the most dollars at stake first."""
        found = page(queries.breaks(self.query), self.query, lambda each: each)
        return ok(found | {"items": replies.breaks_json(found["items"])})
