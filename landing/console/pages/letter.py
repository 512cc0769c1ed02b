"""One dead letter: read it, then edit and replay, apply, discard or reopen it."""

from copy import copy

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from bunkerflow.audit.models import AuditEntry
from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline.records import Outcome
from ingestion.pipeline.rejections import KIND
from ingestion.repair import mending
from ingestion.repair.attempts import Attempt, subject_of
from ingestion.repair.replaying import APPLIED_BY_REPLAY, ReplayRequest
from ingestion.values import codes
from landing.console import permissions
from landing.console.inspection import SHOWN_RAW_BYTES, Inspection
from landing.console.pages import links
from landing.console.pages.base import actor, page, render, require
from landing.console.pages.letter_forms import DiscardForm, ReplayForm

_MOST_AUDIT_ENTRIES = 20


@page(permissions.VIEW_LETTERS)
def show(request: HttpRequest, letter: DeadLetter) -> HttpResponse:
    step, inspection = request.POST.get("step"), Inspection(letter)
    form = ReplayForm(inspection, request.POST if step in ("preview", "replay") else None)
    discard_form = DiscardForm(request.POST if step == "discard" else None)
    back, attempt = HttpResponseRedirect(links.letter(letter.pk)), None
    if request.method == "POST":
        require(request, permissions.DISCARD if step in ("discard", "reopen") else permissions.REPLAY)
    if step == "reopen":
        if mending.reopen([letter.pk], actor(request)):
            messages.success(request, "Reopened.")
        return back
    try:
        if discard_form.is_valid():
            _discard(request, letter, discard_form.cleaned_data["reason"])
            return back
        if form.is_valid():
            attempt = _replay(request, letter, form, dry_run=step == "preview")
            if step == "replay" and _has_changed_letter(attempt):
                _report(request, attempt)
                return back
            inspection.note(attempt)
    except mending.NotOpen:
        messages.warning(request, "Someone else closed this letter first. Nothing was changed.")
        return back

    is_open = letter.state == DeadLetter.State.OPEN
    can_replay = is_open and request.user.has_perms(permissions.REPLAY)
    is_moot = bool(inspection.comparison and inspection.comparison.would_change_nothing)
    return render(
        request,
        "letter",
        f"Dead letter {letter.pk}",
        letter=letter,
        inspection=inspection,
        is_cut=len(letter.raw) > SHOWN_RAW_BYTES,
        form=form,
        discard_form=discard_form,
        attempt=attempt,
        is_preview=step == "preview",
        can_replay=can_replay,
        can_edit=can_replay and not is_moot,
        can_discard=is_open and request.user.has_perms(permissions.DISCARD),
        can_reopen=letter.state == DeadLetter.State.DISCARDED and request.user.has_perms(permissions.DISCARD),
        applies=letter.code in APPLIED_BY_REPLAY,
        is_moot=is_moot,
        repeats_id=letter.code == codes.REPEATED_ID,
        entries=AuditEntry.objects.filter(subject=subject_of(letter.pk)).order_by("-id")[:_MOST_AUDIT_ENTRIES],
    )


def _replay(request: HttpRequest, letter: DeadLetter, form: ReplayForm, *, dry_run: bool) -> Attempt:
    as_seen = copy(letter)
    as_seen.code = form.cleaned_data["seen_code"]
    return mending.replay(
        as_seen, ReplayRequest(actor(request), form.edit(), form.cleaned_data["overwrite"]), dry_run=dry_run
    )


def _discard(request: HttpRequest, letter: DeadLetter, reason: str) -> None:
    if not mending.discard([letter.pk], reason, actor(request)):
        raise mending.NotOpen(letter.pk)
    messages.success(request, "Discarded. This record will not land, unless you reopen the letter.")


def _has_changed_letter(attempt: Attempt) -> bool:
    """Whether the attempt was stored. An edit that still fails is not stored, so the page must keep it in the form."""
    is_restated = attempt.letter.kind == KIND and (attempt.code in codes.CONFLICTS or not attempt.edit)
    return bool(attempt.resolution) or is_restated


def _report(request: HttpRequest, attempt: Attempt) -> None:
    if attempt.outcome == Outcome.STALE.value:
        messages.warning(request, attempt.resolution)
    elif attempt.resolution:
        messages.success(request, attempt.resolution)
    else:
        messages.error(request, " ".join(["It still fails.", *(problem.message for problem in attempt.problems)]))
    for warning in attempt.warnings:
        messages.warning(request, warning.message)
