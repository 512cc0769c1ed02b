"""What an operator can enter about one dead letter."""

from typing import Any

from django import forms

from bunkerflow.contract import jsontext, printable
from ingestion.pipeline.records import size_problem
from ingestion.repair.edits import RECORD_ID, Edit
from ingestion.values import names
from landing.console.inspection import Inspection

DECIMAL_MARKS = [(",", "Comma: 1,250 is one and a quarter"), (".", "Point: 1.250 is one and a quarter")]
DATE_ORDERS = [("dmy", "Day first: 01/08 is 1 August"), ("mdy", "Month first: 01/08 is 8 January")]

AS_CONFIGURED = [("", "As the source is configured")]
_LARGEST_EDITED_BYTES = 512 * 1024


class ReplayForm(forms.Form):
    """An input for each value. A record that could not be read is edited whole instead, as JSON."""

    seen_code = forms.CharField(widget=forms.HiddenInput, max_length=200)
    decimal = forms.ChoiceField(label="Decimal mark", choices=AS_CONFIGURED + DECIMAL_MARKS, required=False)
    date_order = forms.ChoiceField(label="Order of dates", choices=AS_CONFIGURED + DATE_ORDERS, required=False)
    overwrite = forms.BooleanField(label="Replace the record that came first with this id", required=False)

    def __init__(self, inspection: Inspection, data: Any = None) -> None:
        letter = inspection.letter
        super().__init__(data, initial={"seen_code": letter.code}, label_suffix="")
        self._inspection, self._values = inspection, inspection.values
        for value in self._values:
            self.fields[value.field] = forms.CharField(label=value.field, initial=value.text, required=False)
        if inspection.is_record and (not self._values or size_problem(bytes(letter.raw))):
            self._values = []
            raw = printable.of_bytes(bytes(letter.raw)) if len(letter.raw) <= _LARGEST_EDITED_BYTES else ""
            self.fields["json"] = forms.CharField(
                label="The record, as a JSON object", initial=raw, widget=forms.Textarea({"rows": 12})
            )

    def rows(self) -> dict[str, list[Any]]:
        """The values with their inputs and causes: those that matter here, and the optional ones that it lacks."""
        rows: dict[str, list[Any]] = {"usual": [], "more": []}
        for value in self._values:
            entered, causes = self[value.field], self._inspection.causes_of(value.field)
            matters = value.field in (*names.REQUIRED, RECORD_ID) or causes or value.text or entered.value()
            rows["usual" if matters else "more"].append((value, entered, causes))
        return rows

    def clean_json(self) -> dict[str, Any] | None:
        """Parses the edited JSON.

        Text that nobody changed is no edit. As one, it would get past what its file's reader had refused.
        """
        if self.cleaned_data["json"].split() == self.fields["json"].initial.split():
            return None
        try:
            fields = jsontext.loads(self.cleaned_data["json"].encode())
        except jsontext.JsonError as error:
            raise forms.ValidationError(str(error)) from None
        if not isinstance(fields, dict):
            raise forms.ValidationError("A record must be a JSON object.")
        return fields

    def edit(self) -> Edit:
        """Returns only what was changed: an untouched JSON number must not turn into text, which may be ambiguous."""
        entered = self.cleaned_data
        patch = {
            value.field: entered[value.field]
            for value in self._values
            if value.field in self.data and entered[value.field] != value.text.strip()
        }
        return Edit(patch, entered.get("json"), entered["decimal"] or None, entered["date_order"] or None)


class DiscardForm(forms.Form):
    reason = forms.CharField(
        label_suffix="", max_length=1000, error_messages={"required": "Give a reason for discarding."}
    )
