"""Importing a file: a dry run first, then the same file for real."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from bunkerflow.contract import jsontext
from ingestion.channels import files
from ingestion.channels.files.options import known_timezone
from ingestion.config.source import known_encoding
from ingestion.monitoring import source_status
from ingestion.values.identity import source_name
from landing.console import permissions
from landing.console.pages.base import actor, page, render
from landing.console.pages.letter_forms import AS_CONFIGURED, DATE_ORDERS, DECIMAL_MARKS

_OPTIONS = ["sheet", "decimal", "date_order", "timezone", "encoding", "reread", "new_source"]


class _Checked(forms.CharField):
    def __init__(self, check: Callable[[str], str], **options: Any) -> None:
        super().__init__(max_length=64, **options)
        self._check = check

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return text and self._check(text)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class UploadForm(forms.Form):
    file = forms.FileField(help_text="CSV, a workbook, JSON or JSON Lines, up to 100 MiB.")
    source = _Checked(
        source_name, widget=forms.TextInput({"list": "known-sources"}), help_text="The system that it comes from."
    )
    new_source = forms.BooleanField(label="It is a new source, even if another has the same trades", required=False)
    sheet = forms.CharField(required=False, max_length=200, help_text="By name or number.")
    decimal = forms.ChoiceField(label="Decimal mark", choices=AS_CONFIGURED + DECIMAL_MARKS, required=False)
    date_order = forms.ChoiceField(label="Order of dates", choices=AS_CONFIGURED + DATE_ORDERS, required=False)
    timezone = _Checked(known_timezone, label="Time zone", required=False, help_text="Such as Europe/Copenhagen.")
    encoding = _Checked(known_encoding, required=False, help_text="If neither Unicode nor Windows-1252.")
    reread = forms.BooleanField(label="Judge the rows again, although this very file was imported", required=False)

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > files.MAX_UPLOAD_BYTES:
            raise forms.ValidationError("The file is larger than 100 MiB. bunkerflow import_file takes any size.")
        return self.cleaned_data["file"]

    def options(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in _OPTIONS if self.cleaned_data[name]}


@page(permissions.UPLOAD)
def upload(request: HttpRequest) -> HttpResponse:
    """Previews a file, and then imports it.

    The browser keeps the file between the two steps and sends it again, so any process can take either.
    """
    form = UploadForm(request.POST or None, request.FILES or None, label_suffix="")
    outcome: dict[str, Any] = {}
    if form.is_valid():
        file, source = form.cleaned_data["file"], form.cleaned_data["source"]
        try:
            options = files.Options(dry_run=request.POST.get("step") != "import", **form.options())
            report = files.import_file(file.file, str(file.name), source, options, by=actor(request))
            outcome = {
                "report": jsontext.loads(jsontext.dumps(report.to_json())),
                "counts": report.counts,
                "details": report.details,
            }
        except files.FileRefused as refusal:
            outcome = {"refusal": refusal}
    names = [status.name for status in source_status.of_all_sources()]
    return render(request, "upload", "Upload a file", form=form, known_sources=names, **outcome)
