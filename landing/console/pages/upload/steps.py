"""Importing a file: which column is which if need be, a dry run, and then the same file for real."""

from dataclasses import replace
from hashlib import file_digest, sha256
from typing import Any

from django.http import HttpRequest, HttpResponse

from bunkerflow.contract import jsontext
from ingestion.channels import files
from ingestion.channels.files import new_source, opening
from ingestion.channels.files.mapping import listing, proposing
from ingestion.monitoring import source_status
from landing.console import permissions
from landing.console.pages.base import actor, page, render, require
from landing.console.pages.upload.file_form import UploadForm
from landing.console.pages.upload.mapping_form import PREFIX, BasisForm, MappingForm

_UNKNOWN_NAMES = "Not every needed column has a name that is known. Check the suggestions against the sample values."


@page(permissions.UPLOAD)
def upload(request: HttpRequest) -> HttpResponse:
    """The browser keeps the file between the steps and sends it each time, so any process can take any of them."""
    form = UploadForm(request.POST or None, request.FILES or None, label_suffix="")
    shown = _Step(request, form).take() if form.is_valid() else {}
    return render(request, "upload", "Upload a file", form=form, known_sources=_known_sources(), **shown)


def _known_sources() -> list[str]:
    return [status.name for status in source_status.of_all_sources()]


class _Step:
    def __init__(self, request: HttpRequest, form: UploadForm) -> None:
        self._request, self._form, self._options = request, form, form.options()
        self._file, self._name = form.cleaned_data["file"].file, str(form.cleaned_data["file"].name)
        self._source: str = form.cleaned_data["source"]
        self._may_map = request.user.has_perms(permissions.MAP)

    def take(self) -> dict[str, Any]:
        """Returns what the page is to show."""
        shown = {"is_recognized": not self._source, "may_map": self._may_map}
        try:
            if not (self._source or self._recognize()):
                return {}
            # Choices that were made for another file or source must not pass for this one's.
            mapped_for = ascii((self._source, self._name))
            is_answered = self._request.POST.get(f"{PREFIX}-for") == mapped_for
            is_mapping = is_answered or self._request.POST.get("step") == "map"
            outcome = self._mapped(is_answered) if is_mapping else self._unmapped()
            return shown | {"source": self._source, "mapped_for": mapped_for} | outcome
        except files.FileRefused as refusal:
            return {"refusal": refusal}

    def _recognize(self) -> bool:
        found = proposing.sources_of(self._file, self._options)
        if len(found) == 1:
            self._source = found[0]
        else:
            which = f"{' and '.join(found)} send such files" if found else "No source has a mapping for these columns"
            self._form.add_error("source", f"{which}. Name the one that it comes from.")
        return len(found) == 1

    def _unmapped(self) -> dict[str, Any]:
        try:
            return self._read(self._options)
        except files.FileRefused as refusal:
            if refusal.code not in opening.MAPPABLE or not self._may_map:
                return {"refusal": refusal, "needs_a_mapper": refusal.code in opening.MAPPABLE}
            asked = self._mapped(is_answered=False)
            if refusal.code == "columns_changed":
                said = " ".join(detail.message for detail in refusal.details)
                return asked | {"question": f"The columns have changed since {self._source} was mapped. {said}"}
            question = _UNKNOWN_NAMES if refusal.code == "missing_columns" else str(refusal)
            return asked | {"question": asked["question"] or question}

    def _mapped(self, is_answered: bool) -> dict[str, Any]:
        require(self._request, permissions.MAP)
        data = self._request.POST
        basis = BasisForm(data, prefix=PREFIX) if is_answered else None
        proposal = proposing.propose(self._file, self._source, self._options, basis.settings() if basis else None)
        form = MappingForm(proposal, data if is_answered else None)
        if not form.is_bound:
            mistakes = [error for errors in basis.errors.values() for error in errors] if basis else []
            lookalikes = [each for each in proposing.sources_of(self._file, self._options) if each != self._source]
            question = " ".join(map(str, mistakes)) or proposal.obstacle
            return {"mapping": form, "question": question, "lookalikes": [] if proposal.kept else lookalikes}
        if not form.is_valid():
            return {"mapping": form}

        written = proposal.written(form.settings())
        reread = self._options.reread or proposal.is_changed_by(written)
        try:
            outcome = self._read(replace(self._options, mapping=written, reread=reread))
        except files.FileRefused as refusal:
            unfed = proposal.unfed(written) if refusal.code == "missing_columns" else []
            for problem in unfed:
                form.blame(problem)
            return {"mapping": form, "refusal": None if unfed else refusal}
        report = outcome["report"]
        doubted = [each["field"] for each in report["failures"] if each["code"] == "unused_field"]
        form.offer_to_ignore(doubted)
        return outcome | {
            "mapping": report["dryRun"] and form,
            "is_saved": not report["dryRun"],
            "needs_rare": doubted or any(each["code"] == "unknown_status" for each in report["failures"]),
            "toml": listing.as_toml(self._source, written),
        }

    def _read(self, options: files.Options) -> dict[str, Any]:
        """Imports only what was previewed: the file may have been saved again since, or its mapping changed."""
        self._file.seek(0)
        content, saved = file_digest(self._file, "sha256").digest(), opening.in_force(self._source)
        previewed = sha256(ascii((content, self._source, options, *map(str, saved))).encode()).hexdigest()
        step = self._request.POST.get("step")
        is_outdated = step == "import" and self._request.POST.get("previewed", previewed) != previewed
        is_preview = is_outdated or step != "import"
        report = self._import(replace(options, dry_run=is_preview))
        would_add = is_preview and report.details["new"]
        other_owner = new_source.other_owner(self._source, content.hex()) if would_add else None
        doubts = self._doubts(report, options, other_owner) if step == "now" else []
        if step == "now" and not doubts:
            report = self._import(options)
        said = report.to_json()
        return {
            "report": jsontext.loads(jsontext.dumps(said)),
            "effects": said.get("effects"),
            "unlisted_changes": said["amended"] + said["cancelled"] - len(said.get("changes", ())),
            "counts": report.counts,
            "details": report.details,
            "warnings": report.warnings,
            "previewed": previewed,
            "is_outdated": is_outdated,
            "doubts": doubts,
            "other_owner": other_owner,
        }

    def _import(self, options: files.Options) -> files.Report:
        return files.import_file(self._file, self._name, self._source, options, by=actor(self._request))

    def _doubts(self, preview: files.Report, options: files.Options, other_owner: str | None) -> list[str]:
        """Why someone should see the preview before the file is imported."""
        reasons = {
            "its source was not named": not self._form.cleaned_data["source"],
            "its source is new": self._source not in _known_sources(),
            "another source has it": other_owner,
            "its mapping is not saved yet": options.mapping is not None,
            "it differs from stored trades": any(count for kind, count in preview.details.items() if kind != "new"),
            "some rows would be rejected": preview.counts.rejected,
            "it does not add up": preview.warnings,
        }
        return [reason for reason, holds in reasons.items() if holds]
