"""The query, the body and the reply of a file's upload."""

from collections.abc import Callable
from typing import Any

from rest_framework import serializers

from bunkerflow.web.openapi import ProblemSerializer, Shape
from ingestion.api.shapes import CountsSerializer
from ingestion.channels.files.options import known_timezone
from ingestion.config.source import known_encoding
from ingestion.values.identity import source_name

_BYTES = {"type": "string", "format": "binary"}
BODIES = {
    "multipart/form-data": {"type": "object", "properties": {"file": _BYTES}, "required": ["file"]},
    "application/octet-stream": _BYTES,
}


class _Checked(serializers.CharField):
    def __init__(self, check: Callable[[str], str], **options: Any) -> None:
        super().__init__(max_length=64, **options)
        self._check = check

    def to_internal_value(self, data: Any) -> str:
        try:
            return self._check(super().to_internal_value(data))
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None


class FileQuerySerializer(Shape):
    sourceSystem = _Checked(source_name, source="source")
    dryRun = serializers.BooleanField(source="dry_run", default=False, help_text="Report, and store nothing.")
    reread = serializers.BooleanField(default=False, help_text="Judge the rows of a known file again.")
    newSource = serializers.BooleanField(
        source="new_source", default=False, help_text="Confirms a new source, although another has the file's trades."
    )
    name = serializers.CharField(required=False, max_length=200, help_text="For reports and dead letters.")
    sheet = serializers.CharField(required=False, max_length=200, help_text="By name or number.")
    decimal = serializers.ChoiceField([".", ","], required=False)
    dateOrder = serializers.ChoiceField(["dmy", "mdy"], source="date_order", required=False)
    timezone = _Checked(known_timezone, required=False, help_text="Of times without an offset.")
    encoding = _Checked(known_encoding, required=False, help_text="Such as cp1250 or shift_jis.")


def _places() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text="The first 20.")


class FileCauseSerializer(ProblemSerializer):
    count = serializers.IntegerField()
    at = _places()


class SkippedRowsSerializer(Shape):
    reason = serializers.CharField()
    count = serializers.IntegerField()
    at = _places()


class RejectedRowSerializer(Shape):
    row = serializers.IntegerField(help_text="The row of a table, the line of JSON Lines or the item of JSON, from 1.")
    at = serializers.CharField()
    sourceRecordId = serializers.CharField(allow_null=True)
    code = serializers.CharField()
    details = ProblemSerializer(many=True)


class StatedTotalSerializer(Shape):
    at = serializers.CharField()
    column = serializers.CharField()
    stated = serializers.FloatField()
    summed = serializers.FloatField(help_text="What the rows that it covers add up to, in the column's own measure.")
    agrees = serializers.BooleanField()
    unread = serializers.IntegerField(help_text="The column's cells that hold no number.")


class EffectSerializer(Shape):
    trades = serializers.IntegerField()
    totalMt = serializers.FloatField()
    totalUsd = serializers.FloatField()
    changeMt = serializers.FloatField(help_text="What it would add to the source's total.")
    changeUsd = serializers.FloatField()
    unread = serializers.IntegerField(required=False, help_text="Of the rejected, those with an unreadable amount.")


class ChangedFieldSerializer(Shape):
    field = serializers.CharField()
    old = serializers.CharField(allow_null=True)
    new = serializers.CharField(allow_null=True)


class ChangedTradeSerializer(Shape):
    sourceRecordId = serializers.CharField()
    at = serializers.CharField()
    outcome = serializers.CharField()
    differences = ChangedFieldSerializer(many=True)


class FileReportSerializer(CountsSerializer):
    new = serializers.IntegerField(help_text="Of those accepted, the new trades.")
    amended = serializers.IntegerField(help_text="Of those accepted.")
    cancelled = serializers.IntegerField(help_text="Of those accepted.")
    differing = serializers.IntegerField(help_text="Of the duplicates, those that their trades no longer agree with.")
    skipped = serializers.IntegerField(help_text="Blank rows, titles, totals and notes.")
    dryRun = serializers.BooleanField()
    file = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was inferred, or left out.")
    skippedRows = SkippedRowsSerializer(many=True)
    rejectedRows = RejectedRowSerializer(many=True, help_text="The first 1,000. All are dead letters.")
    failures = FileCauseSerializer(many=True)
    warnings = FileCauseSerializer(many=True, help_text="`total_differs`, for a total that its rows do not add up to.")
    totals = StatedTotalSerializer(many=True, help_text="The first 100 that the file states.")
    differences = FileCauseSerializer(many=True, help_text="Why duplicates differ.")
    mapping = serializers.DictField(required=False, help_text="Dry run: by contract field, the fields that fed it.")
    trades = serializers.ListField(child=serializers.DictField(), required=False, help_text="Dry run: the first five.")
    unusedFields = serializers.ListField(child=serializers.CharField(), required=False, help_text="Dry run only.")
    effects = serializers.DictField(
        child=EffectSerializer(), required=False, help_text="Dry run: for new, amended, cancelled, unchanged, rejected."
    )
    changes = ChangedTradeSerializer(many=True, required=False, help_text="Dry run: the first 1,000.")
