"""The replies of the routes for deals, and their shapes for the OpenAPI document."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from rest_framework import serializers

from bunkerflow.web.openapi import Shape
from landing.deals.models import Break, Deal
from landing.deals.reports import queries
from landing.deals.reports.summary import GROUPINGS


def deals_json(deals: Sequence[Deal]) -> list[dict[str, Any]]:
    breaks = defaultdict(list)
    for each in breaks_json(queries.open_breaks(deals)):
        breaks[each["dealId"]].append(each)
    return [_members(each.record) | {"breaks": breaks[each.id]} for each in deals]


def breaks_json(breaks: Sequence[Break]) -> list[dict[str, Any]]:
    if not breaks:
        return []
    acceptances, likely = queries.acceptances(breaks), queries.likely_deals(breaks)

    def to_json(found: Break) -> dict[str, Any]:
        accepted = acceptances.get(found.id)
        return _members(found.record) | {
            "likelyDeals": likely[found.id],
            "state": "accepted" if accepted else "open",
            "reason": accepted and accepted.reason,
            "acceptedBy": accepted and accepted.actor,
            "acceptedAtUtc": accepted and accepted.accepted_at.isoformat(),
        }

    return list(map(to_json, breaks))


def _members(record: msgspec.Struct) -> dict[str, Any]:
    return dict(zip(record.__struct_encode_fields__, msgspec.structs.astuple(record), strict=True))


def _amount(places: int, **options: Any) -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=None, decimal_places=places, **options)


def _texts(help_text: str = "") -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(allow_blank=True), help_text=help_text)


def _nullable(help_text: str = "", **options: Any) -> serializers.CharField:
    return serializers.CharField(allow_null=True, help_text=help_text, **options)


class DocumentNameSerializer(Shape):
    sourceSystem = serializers.CharField()
    sourceRecordId = serializers.CharField()


class BreakDocumentSerializer(DocumentNameSerializer):
    document = serializers.CharField(help_text="order, delivery or invoice.")
    side = _nullable("buy or sell.")


class DealDocumentSerializer(BreakDocumentSerializer):
    counted = serializers.BooleanField()
    matchedBy = serializers.CharField(help_text="reference, nearness or operator.")


class BreakSerializer(Shape):
    id = serializers.CharField()
    code = serializers.ChoiceField(queries.CODES)
    state = serializers.CharField(help_text="open or accepted.")
    dealId = _nullable("Null for an unmatched document.")
    side = _nullable()
    documents = BreakDocumentSerializer(many=True, help_text="The one at fault comes first.")
    expected = serializers.JSONField(allow_null=True, help_text="Tonnes, a price, a percentage or a port.")
    found = serializers.JSONField(allow_null=True)
    usdAtStake = _amount(2)
    likelyDeals = _texts("Where an unmatched document may belong, or the other deal that this is about.")
    dueOn = serializers.DateField(allow_null=True, help_text="The day on which it became overdue.")
    reason = _nullable("Why it was accepted.")
    acceptedBy = _nullable()
    acceptedAtUtc = serializers.DateTimeField(allow_null=True)


class DealSideSerializer(Shape):
    counterparties = _texts()
    orderedMt = _amount(3)
    priceUsdPerMt = _amount(4)
    invoicedMt = _amount(3)
    invoicedUsd = _amount(2)
    valueUsd = _amount(2)


class DealSerializer(Shape):
    id = serializers.CharField()
    vesselImo = serializers.CharField()
    port = serializers.CharField()
    product = serializers.CharField()
    references = _texts()
    stage = serializers.ChoiceField(queries.STAGES)
    date = serializers.DateField()
    orderedMt = _amount(3)
    deliveredMt = _amount(3, allow_null=True)
    quantityMt = _amount(3)
    valueUsd = _amount(2)
    marginUsd = _amount(2, allow_null=True)
    buy = DealSideSerializer(allow_null=True)
    sell = DealSideSerializer(allow_null=True)
    documents = DealDocumentSerializer(many=True)
    breaks = BreakSerializer(many=True, help_text="The open ones.")


class DealTotalSerializer(Shape):
    deals = serializers.IntegerField()
    totalMt = _amount(3)
    valueUsd = _amount(2)
    marginUsd = _amount(2, allow_null=True, help_text="Of those deals that have both sides.")

    def get_fields(self) -> dict[str, Any]:
        return {name: _nullable("If it is in `by`.", required=False) for name in GROUPINGS} | super().get_fields()


class UnmatchedSerializer(Shape):
    documents = serializers.IntegerField()


class DealSummarySerializer(Shape):
    items = DealTotalSerializer(many=True)
    unmatched = UnmatchedSerializer(help_text="What is in no deal, whatever the filters.")
    pending = serializers.IntegerField(help_text="0 once matching has caught up.")


class DecisionSerializer(DocumentNameSerializer):
    id = serializers.IntegerField()
    action = serializers.CharField(help_text="link or unlink.")
    others = DocumentNameSerializer(many=True, help_text="The documents that it is tied to, or parted from.")
    reason = serializers.CharField()
    decidedBy = serializers.CharField()
    decidedAtUtc = serializers.DateTimeField()
    withdrawnAtUtc = serializers.DateTimeField(allow_null=True)


class DecidedSerializer(Shape):
    decisionId = serializers.IntegerField()
    deal = DealSerializer(allow_null=True)


class CounterpartyAliasSerializer(Shape):
    id = serializers.IntegerField()
    spelling = serializers.CharField()
    name = serializers.CharField()
