"""The query string of the routes that read trades."""

import re
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from bunkerflow.contract.problems import Problem
from bunkerflow.web import downloads
from bunkerflow.web.envelope import ApiError
from bunkerflow.web.openapi import Shape
from bunkerflow.web.paging import PageQuery
from landing import queries

# A plus sign that the client did not escape arrives as a space.
_SPACE_FOR_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d)")


@extend_schema_field(str)
class Bound(serializers.CharField):
    """One end of a range of times."""

    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, max_length=50, help_text=help_text)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        text = super().run_validation(data)
        try:
            return queries.bound(str(self.field_name), _SPACE_FOR_PLUS.sub(r"\1+", text))
        except ValueError as error:
            raise serializers.ValidationError(str(error), "invalid_timestamp") from None


class TradeFilter(Shape):
    sourceSystem = serializers.CharField(required=False, max_length=200)
    port = serializers.CharField(required=False, max_length=200)
    product = serializers.CharField(required=False, max_length=200)
    counterparty = serializers.CharField(required=False, max_length=200, help_text="The whole name, in any case.")
    vesselImo = serializers.CharField(required=False, max_length=200)
    tradeReference = serializers.CharField(required=False, max_length=200)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            "from": Bound(help_text="The first date or time to include, in ISO 8601."),
            "to": Bound(help_text="The last date or time to include."),
        }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "from" in attrs and "to" in attrs and attrs["from"] > attrs["to"]:
            problem = Problem("from", "invalid_range", "from is later than to.")
            raise ApiError(400, problem.code, problem.message, [problem])
        return attrs


class EventsQuery(TradeFilter, PageQuery):
    pass


class TradesQuery(EventsQuery):
    format = serializers.ChoiceField(["json", *downloads.FORMATS], default="json", help_text="A file has every match.")
