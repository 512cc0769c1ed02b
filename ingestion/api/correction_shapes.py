"""The bodies and replies of the routes that correct trades and undo imports."""

from typing import Any

from rest_framework import serializers

from bunkerflow.web.openapi import Shape
from bunkerflow.web.paging import PageQuery
from ingestion.api.mending_shapes import AliasSerializer
from ingestion.models import Import
from ingestion.repair.corrections import aliased, undoing
from ingestion.repair.corrections.correcting import MAX_REASON_LENGTH


class JustificationSerializer(Shape):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH, help_text="For the history and the audit log.")
    dryRun = serializers.BooleanField(default=False, help_text="Give the same reply, and change nothing.")


class _ChangeOrCancel(JustificationSerializer):
    change: str
    cancel = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if bool(attrs.get(self.change)) == attrs["cancel"]:
            raise serializers.ValidationError(f"Give either {self.change}, not empty, or cancel: true.")
        return attrs


class CorrectionSerializer(_ChangeOrCancel):
    change = "patch"
    patch = serializers.DictField(required=False, help_text="Values to lay over the trade's. Null removes a field.")
    revision = serializers.IntegerField(required=False, min_value=1, help_text="Change no other revision than this.")


class AliasCorrectionSerializer(_ChangeOrCancel):
    change = "value"
    value = serializers.CharField(required=False, max_length=200, help_text="The right UN/LOCODE or grade.")


class CorrectedFieldSerializer(Shape):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class CorrectedSerializer(Shape):
    outcome = serializers.ChoiceField(["Amended", "Cancelled", "Duplicate"])
    eventId = serializers.UUIDField()
    revision = serializers.IntegerField()
    changes = CorrectedFieldSerializer(many=True)


class ImportsQuery(PageQuery):
    sourceSystem = serializers.CharField(required=False, max_length=200)
    kind = serializers.ChoiceField(Import.Kind.values, required=False)


class ImportSerializer(Shape):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(Import.Kind.values)
    sourceSystem = serializers.CharField(allow_blank=True)
    name = serializers.CharField(help_text="The file's, or the pull run's.")
    sha256 = serializers.CharField(allow_null=True)
    by = serializers.CharField(allow_null=True)
    startedAt = serializers.DateTimeField()
    finishedAt = serializers.DateTimeField(allow_null=True, help_text="Null while it runs, and if it was cut short.")
    made = serializers.IntegerField()
    amended = serializers.IntegerField()
    cancelled = serializers.IntegerField()
    duplicate = serializers.IntegerField()
    rejected = serializers.IntegerField()
    undoneAt = serializers.DateTimeField(allow_null=True)
    undoneBy = serializers.CharField(allow_null=True)


class _NamedTrade(Shape):
    sourceSystem = serializers.CharField()
    sourceRecordId = serializers.CharField()


class LeftAloneSerializer(_NamedTrade):
    revision = serializers.IntegerField()
    reason = serializers.CharField()


class UndoneSerializer(Shape):
    cancelled = serializers.IntegerField()
    restored = serializers.IntegerField()
    lettersDiscarded = serializers.IntegerField()
    lettersReopened = serializers.IntegerField()
    leftAloneCount = serializers.IntegerField()
    leftAlone = LeftAloneSerializer(many=True, help_text=f"The first {undoing.MOST_LISTED:,}.")


class AliasedTradeSerializer(_NamedTrade):
    value = serializers.CharField(help_text="What the alias gave it.")


class AliasedTradesSerializer(Shape):
    tradeCount = serializers.IntegerField()
    trades = AliasedTradeSerializer(many=True, help_text=f"The first {aliased.MOST_LISTED:,}.")


class RemovedAliasSerializer(AliasSerializer, AliasedTradesSerializer):
    pass
