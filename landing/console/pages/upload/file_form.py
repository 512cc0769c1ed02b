"""The file, its source, and how to read it this once."""

from typing import Any

from django import forms

from ingestion.channels import files
from ingestion.channels.files.options import known_timezone
from ingestion.config.source import known_encoding
from ingestion.values.identity import source_name
from landing.console.pages.letter_forms import AS_CONFIGURED, DATE_ORDERS, DECIMAL_MARKS
from landing.console.pages.upload.checked_field import CheckedField

_OPTIONS = ["sheet", "decimal", "date_order", "timezone", "encoding", "reread", "new_source"]


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, a workbook, JSON or JSON Lines, up to 100 MiB.")
    source = CheckedField(
        source_name,
        widget=forms.TextInput({"list": "known-sources"}),
        required=False,
        help_text="Who sent it. Blank if its columns are mapped for one source.",
    )
    new_source = forms.BooleanField(label="It is a new source, even if another has the same trades", required=False)
    sheet = forms.CharField(required=False, max_length=200, help_text="By name or number.")
    decimal = forms.ChoiceField(label="Decimal mark", choices=AS_CONFIGURED + DECIMAL_MARKS, required=False)
    date_order = forms.ChoiceField(label="Order of dates", choices=AS_CONFIGURED + DATE_ORDERS, required=False)
    timezone = CheckedField(known_timezone, label="Time zone", required=False, help_text="Such as Europe/Copenhagen.")
    encoding = CheckedField(known_encoding, required=False, help_text="If neither Unicode nor Windows-1252.")
    reread = forms.BooleanField(label="Judge the rows again, although this very file was imported", required=False)

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > files.MAX_UPLOAD_BYTES:
            raise forms.ValidationError("The file is larger than 100 MiB. bunkerflow import_file takes any size.")
        return self.cleaned_data["file"]

    def options(self) -> files.Options:
        return files.Options(**{name: self.cleaned_data[name] for name in _OPTIONS if self.cleaned_data[name]})
