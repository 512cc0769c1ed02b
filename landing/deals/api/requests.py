"""The query strings and bodies of the routes for deals."""

from datetime import date, datetime
from typing import Any

from rest_framework import serializers

from bunkerflow.contract.problems import Problem
from bunkerflow.web import downloads
from bunkerflow.web.envelope import ApiError
from bunkerflow.web.openapi import Shape
from bunkerflow.web.paging import PageQuery
from landing.deals.reports import queries, summary


def _text(help_text: str = "", *, required: bool = False) -> serializers.CharField:
    return serializers.CharField(required=required, max_length=200, help_text=help_text)


class _Day(serializers.DateField):
    """Takes a time too, as the filters of trades do. It stands for its date as it is written."""

    def to_internal_value(self, value: Any) -> date:
        try:
            return datetime.fromisoformat(value).date()
        except ValueError:
            return super().to_internal_value(value)


class DealFilter(Shape):
    reference = _text("An order's, whatever its case, spaces and punctuation.")
    vesselImo = _text()
    port = _text()
    product = _text()
    counterparty = _text("A customer or a supplier, in any of its merged spellings.")
    stage = serializers.ChoiceField(queries.STAGES, required=False)
    format = serializers.ChoiceField(["json", *downloads.FORMATS], default="json", help_text="A file has every match.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            "from": _Day(required=False, help_text="The first date to include."),
            "to": _Day(required=False, help_text="The last date to include."),
        }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "from" in attrs and "to" in attrs and attrs["from"] > attrs["to"]:
            problem = Problem("from", "invalid_range", "from is later than to.")
            raise ApiError(400, problem.code, problem.message, [problem])
        return attrs


class DealsQuery(DealFilter, PageQuery):
    pass


class SummaryQuery(DealFilter):
    by = serializers.CharField(
        default=",".join(summary.DEFAULT_GROUPING), max_length=200, help_text=f"Any of {','.join(summary.GROUPINGS)}."
    )

    def validate_by(self, text: str) -> list[str]:
        try:
            return summary.grouping(text)
        except ValueError as error:
            raise serializers.ValidationError(str(error), "invalid_choice") from None


class BreaksQuery(PageQuery):
    code = serializers.ChoiceField(queries.CODES, required=False)
    state = serializers.ChoiceField(queries.STATES, required=False)
    dealId = _text()


class AcceptanceSerializer(Shape):
    reason = serializers.CharField(max_length=2000)


class NewDecisionSerializer(AcceptanceSerializer):
    sourceSystem = _text(required=True)
    sourceRecordId = serializers.CharField(max_length=2000)


class NewCounterpartyAliasSerializer(Shape):
    spelling = _text("As a source writes it.", required=True)
    name = _text("What deals show instead.", required=True)
