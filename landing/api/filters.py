"""The query string of the routes that read trades."""

import re
from datetime import UTC, date, datetime, time
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from bunkerflow.contract.problems import Problem
from bunkerflow.web.envelope import ApiError
from bunkerflow.web.openapi import Shape
from bunkerflow.web.paging import PageQuery

# A plus sign that the client did not escape arrives as a space.
_SPACE_FOR_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d)")
# `fromisoformat` takes any character for the T, and so would read the offset in 2026-08-01+02:00 as 2 a.m.
_DATE_AND_TIME = re.compile(r"[-\dW]+[Tt ]\d")


@extend_schema_field(str)
class Bound(serializers.CharField):
    """One end of a range of times. A date alone stands for the whole of that day, in UTC."""

    def __init__(self, time_of_day: time, **kwargs: Any) -> None:
        super().__init__(required=False, max_length=50, **kwargs)
        self._time_of_day = time_of_day

    def run_validation(self, data: Any = serializers.empty) -> Any:
        text = super().run_validation(data)
        try:
            if not _DATE_AND_TIME.match(text):
                return datetime.combine(date.fromisoformat(text), self._time_of_day, UTC)
            moment = datetime.fromisoformat(_SPACE_FOR_PLUS.sub(r"\1+", text))
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise serializers.ValidationError("Give an ISO 8601 date or time.", "invalid_timestamp") from None


class TradeFilter(Shape):
    sourceSystem = serializers.CharField(required=False, max_length=200)
    port = serializers.CharField(required=False, max_length=200)
    product = serializers.CharField(required=False, max_length=200)
    counterparty = serializers.CharField(required=False, max_length=200, help_text="The whole name, in any case.")
    vesselImo = serializers.CharField(required=False, max_length=200)
    tradeReference = serializers.CharField(required=False, max_length=200)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            "from": Bound(time.min, help_text="The first date or time to include, in ISO 8601."),
            "to": Bound(time.max, help_text="The last date or time to include."),
        }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "from" in attrs and "to" in attrs and attrs["from"] > attrs["to"]:
            problem = Problem("from", "invalid_range", "from is later than to.")
            raise ApiError(400, problem.code, problem.message, [problem])
        return attrs


class EventsQuery(TradeFilter, PageQuery):
    pass


class TradesQuery(EventsQuery):
    format = serializers.ChoiceField(["json", "csv"], default="json", help_text="csv exports every match.")
