"""The routes that read closes."""

from typing import get_args

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import invalid_request, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import failure, page_of, success
from bunkerflow.web.paging import PageQuery, page
from bunkerflow.web.unknown_names import Shape
from landing.closes import standing, store
from landing.closes.pack import months
from landing.closes.pack.changes import Cause
from landing.deals.api.reading import DealsApiView

_TAGS = ["closes"]


class FiguresSerializer(Shape):
    deals = serializers.IntegerField()
    totalMt = serializers.DecimalField(18, 3)
    valueUsd = serializers.DecimalField(18, 2)
    marginUsd = serializers.DecimalField(18, 2)


class AdjustmentSerializer(FiguresSerializer):
    """The figures are differences."""

    dealId = serializers.CharField()
    references = serializers.ListField(child=serializers.CharField())
    date = serializers.DateField()
    cause = serializers.ChoiceField(get_args(Cause))


class CloseSerializer(Shape):
    month = serializers.CharField()
    closedAtUtc = serializers.DateTimeField()
    closedBy = serializers.CharField()
    actId = serializers.IntegerField()
    manifestSha256 = serializers.CharField()
    logSize = serializers.IntegerField()
    openItems = serializers.IntegerField(help_text="How many it was closed with.")
    earlierPeriods = FiguresSerializer(help_text="The part of `closed` that is dated before the month.")
    closed = FiguresSerializer()


class StandingSerializer(CloseSerializer):
    current = FiguresSerializer(help_text="`closed` plus the adjustments.")
    adjustments = AdjustmentSerializer(many=True)
    pending = serializers.IntegerField(help_text="0 when matching has caught up.")


class ClosesView(DealsApiView):
    scope = Scope.READ
    queries = {"GET": PageQuery}

    @extend_schema(operation_id="listCloses", tags=_TAGS, responses=page_of(CloseSerializer))
    def get(self, request: Request) -> Response:
        """The closed months, the latest first."""
        return ok(page(store.acts(), self.query, lambda act: standing.close_json(store.Close(act))))


class CloseView(DealsApiView):
    scope = Scope.READ

    @extend_schema(
        operation_id="getClose",
        tags=_TAGS,
        responses={200: success(StandingSerializer), 409: failure("The stored close is damaged.")},
    )
    def get(self, request: Request, month: str) -> Response:
        """What a month's close fixed, what it would come to now, and each deal's difference."""
        try:
            months.parse(month)
        except ValueError as error:
            raise invalid_request(Problem("month", "invalid", str(error))) from None
        return ok(standing.of(month).to_json())


urlpatterns = [path("closes", ClosesView.as_view()), path("closes/<str:month>", CloseView.as_view())]
