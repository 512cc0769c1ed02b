"""The bodies and replies of the console's routes."""

from typing import Any

from rest_framework import serializers

from bunkerflow.web.dead_letters import DeadLetterSerializer
from bunkerflow.web.openapi import ProblemSerializer, Shape
from bunkerflow.web.paging import PageQuery
from ingestion.models import Alias
from ingestion.values import names
from landing.api.shapes import PayloadSerializer


def _text(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=200, **options)


def _time(help_text: str = "") -> serializers.DateTimeField:
    return serializers.DateTimeField(allow_null=True, help_text=help_text)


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
        if "value" in attrs and attrs.get("field") not in names.FIELDS:
            raise serializers.ValidationError(f"value needs a field, one of {', '.join(names.FIELDS)}.", "required")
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


class DifferenceSerializer(Shape):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class RevisionSerializer(Shape):
    revision = serializers.IntegerField()
    eventId = serializers.UUIDField()
    eventType = serializers.CharField(allow_null=True)
    channel = serializers.CharField(allow_null=True)
    sourceVersion = serializers.CharField(allow_null=True)
    origin = serializers.CharField(allow_blank=True)
    raw = serializers.CharField(allow_null=True, help_text="The input as text. Null once it has been pruned.")
    payload = PayloadSerializer(allow_null=True)
    changes = DifferenceSerializer(many=True, help_text="From the revision before.")
    acceptedAt = _time()
    publishedAt = _time("Null until then, and once its outbox entry has been pruned.")
    landedAt = _time()
    writtenToLakeAt = _time()


class HistorySerializer(Shape):
    revisions = RevisionSerializer(many=True)
    deadLetters = DeadLetterSerializer(many=True)


class AuditQuery(PageQuery):
    subject = _text(required=False, help_text="For example, dead letter 7.")
    actor = _text(required=False)


class AuditEntrySerializer(Shape):
    id = serializers.IntegerField()
    at = serializers.DateTimeField()
    actor = serializers.CharField()
    action = serializers.CharField()
    subject = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)
