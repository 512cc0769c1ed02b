"""The bodies and replies of the routes that mend dead letters and keep aliases."""

from typing import Any

from rest_framework import serializers

from bunkerflow.web.dead_letters import DeadLetterSerializer
from bunkerflow.web.openapi import ProblemSerializer, Shape
from ingestion.models import Alias
from ingestion.values import names


def _text(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=200, **options)


class EditSerializer(Shape):
    patch = serializers.DictField(
        required=False, allow_null=True, help_text="Values to lay over the record's. Null removes a field."
    )
    decimal = serializers.ChoiceField([".", ","], required=False, help_text="Read its numbers with this mark.")
    dateOrder = serializers.ChoiceField(["dmy", "mdy"], required=False, help_text="Read its dates in this order.")
    dryRun = serializers.BooleanField(default=False, help_text="Give the same reply, and change nothing.")


class ReplaySerializer(EditSerializer):
    fields = serializers.DictField(required=False, help_text="Replaces the record's fields altogether.")  # type: ignore[assignment]
    overwrite = serializers.BooleanField(
        default=False, help_text="Lets a record that repeats an id replace the one that came first."
    )


class SelectionSerializer(Shape):
    state = serializers.ChoiceField(["open"], required=False)
    sourceSystem = _text(required=False)
    kind = _text(required=False)
    code = _text(required=False, help_text="The letter's code, or that of any of its details.")
    field = _text(required=False, help_text="The field that a detail is about.")
    value = _text(required=False, help_text="What the record has in that field. Case and spaces do not count.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "value" in attrs and attrs.get("field") not in names.ALL_FIELDS:
            raise serializers.ValidationError(f"value needs a field, one of {', '.join(names.ALL_FIELDS)}.", "required")
        return attrs


class NewAliasSerializer(Shape):
    field = serializers.ChoiceField(Alias.Field.values)
    spelling = _text(help_text="As the source writes it. Case and spaces do not count.")
    value = _text(help_text="The UN/LOCODE or the grade that it stands for.")
    sourceSystem = _text(default="", allow_blank=True, help_text="Blank for every source.")


class AliasSerializer(NewAliasSerializer):
    id = serializers.IntegerField()


class BulkReplaySerializer(EditSerializer):
    filter = SelectionSerializer(required=False, allow_null=True)
    alias = NewAliasSerializer(required=False, help_text="Added first, for the filter's source if it has one.")
    limit = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=2**31 - 1)


class DiscardSerializer(Shape):
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)


class BulkDiscardSerializer(Shape):
    filter = SelectionSerializer()
    reason = serializers.CharField(max_length=1000)


class DiscardedSerializer(Shape):
    discarded = serializers.IntegerField()


class DiscardedSelectionSerializer(SelectionSerializer):
    state = serializers.ChoiceField(["discarded"], required=False)


class BulkReopenSerializer(Shape):
    filter = DiscardedSelectionSerializer()


class ReopenedSerializer(Shape):
    reopened = serializers.IntegerField()


class ReplayedSerializer(DeadLetterSerializer):
    outcome = serializers.CharField(help_text="The pipeline's, or Resolved for a letter that is not a record.")
    eventId = serializers.UUIDField(allow_null=True)
    revision = serializers.IntegerField(allow_null=True)
    warnings = ProblemSerializer(many=True)


class ReasonSerializer(ProblemSerializer):
    count = serializers.IntegerField()


class TallySerializer(Shape):
    matched = serializers.IntegerField()
    resolved = serializers.IntegerField()
    stillFailing = serializers.IntegerField()
    outcomes = serializers.DictField(child=serializers.IntegerField(), help_text="Of those resolved.")
    causes = ReasonSerializer(many=True, help_text="Of those still failing.")
    warnings = ReasonSerializer(many=True)


class GroupSerializer(Shape):
    sourceSystem = serializers.CharField(allow_blank=True)
    kind = serializers.CharField()
    field = serializers.CharField(allow_blank=True)
    code = serializers.CharField()
    letters = serializers.IntegerField()
    lastSeenAt = serializers.DateTimeField()
    advice = serializers.CharField()


class GroupsSerializer(Shape):
    items = GroupSerializer(many=True)
