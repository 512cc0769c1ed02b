"""Many dead letters at once: choose a fix, preview it, try ten, run the rest."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.core import signing
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline.rejections import KIND
from ingestion.repair import advice, mending, runs
from ingestion.repair.advice import Fix
from ingestion.repair.replaying import APPLIED_BY_REPLAY
from ingestion.repair.runs import LETTERS_PER_ROUND, TRIAL_LETTERS, Run
from ingestion.repair.selection import Pick, Selection
from landing.console import permissions
from landing.console.pages.base import actor, page, render, require
from landing.console.pages.letter_forms import DiscardForm
from landing.console.pages.mend_forms import FixForm, SelectionForm

_TITLE = "Mend dead letters"
_MOST_SPELLINGS = 12
_FIELD_THAT_MENDS = {"unsupported_currency": "fxRateToUsd"}


@page(permissions.VIEW_LETTERS)
def choose(request: HttpRequest) -> HttpResponse:
    selection = runs.up_to_now(_selection(request.GET))
    total, oldest, spellings = _survey(selection)
    advised = advice.on(selection.kind or KIND, selection.code)
    form = FixForm(selection, request.POST or None, _suggestion(selection, advised.fix, spellings))
    previewed: dict[str, Any] = {}
    if form.is_bound:
        require(request, permissions.REPLAY)
    if total and form.is_valid():
        planned = Run.plan(selection, form.edit, form.alias, total)
        require(request, permissions.ADD_ALIAS if planned.alias else [])
        previewed = {"run": planned, "tally": planned.preview(actor(request))}
    return render(
        request,
        "mend",
        _TITLE,
        selection=selection,
        total=total,
        advice=advised if selection.code else None,
        spellings=spellings.most_common(_MOST_SPELLINGS),
        other_spellings=max(len(spellings) - _MOST_SPELLINGS, 0),
        round_size=LETTERS_PER_ROUND,
        trial_size=TRIAL_LETTERS,
        oldest=DeadLetter.objects.filter(id__in=[pick.id for pick in oldest])
        .defer("raw", "fields_json")
        .order_by("id"),
        form=form,
        applies=selection.code.lower() in APPLIED_BY_REPLAY,
        is_of_records=selection.kind in ("", KIND),
        **previewed,
    )


@page([*permissions.VIEW_LETTERS, *permissions.REPLAY])
@require_POST
def run(request: HttpRequest) -> HttpResponse:
    try:
        current = Run.of(request.POST.get("run", ""))
    except signing.BadSignature:
        messages.error(request, "This run is not known. Preview it again.")
        return redirect("console:overview")
    require(request, permissions.ADD_ALIAS if current.alias else [])
    is_trial = request.POST.get("step") == "trial"
    try:
        if is_trial:
            current.try_out(actor(request))
        else:
            current.advance(LETTERS_PER_ROUND, actor(request))
    except ValidationError as error:  # someone has removed or changed the alias since the preview
        messages.error(request, " ".join(["The run has stopped.", *error.messages]))
        return redirect("admin:ingestion_alias_changelist")
    return render(request, "mend_run", _TITLE, run=current, tally=current.tally, is_trial=is_trial)


@page([*permissions.VIEW_LETTERS, *permissions.DISCARD])
@require_POST
def discard(request: HttpRequest) -> HttpResponse:
    selection, form = _selection(request.GET), DiscardForm(request.POST)
    if form.is_valid():
        count = mending.discard([pick.id for pick in selection.picks()], form.cleaned_data["reason"], actor(request))
        messages.success(request, f"Discarded {count:,} dead letter{pluralize(count)}.")
    else:
        messages.error(request, f"Nothing was discarded. {form.errors['reason'][0]}")
    return redirect("console:overview")


def _selection(query: Any) -> Selection:
    """Reads the filter from the query.

    A condition that cannot be read must not be dropped: the action would then reach more letters.
    """
    form = SelectionForm(query)
    if not form.is_valid():
        raise BadRequest(form.errors.as_text())
    return form.selection()


def _survey(selection: Selection) -> tuple[int, list[Pick], Counter[str]]:
    """Returns how many letters match, the oldest few, and their values.

    Choosing by value reads every record, so only once.
    """
    if selection.value:
        picks = selection.picks()
        return len(picks), picks[:TRIAL_LETTERS], Counter({selection.value: len(picks)})
    spellings = selection.spellings(selection.field, LETTERS_PER_ROUND) if selection.field else Counter()
    return selection.count(), selection.picks(TRIAL_LETTERS), spellings


def _suggestion(selection: Selection, fix: Fix, spellings: Counter[str]) -> dict[str, str]:
    commonest = next((spelling for spelling, _ in spellings.most_common(1)), "")
    is_offered = fix is not Fix.REVIEW and bool(selection.field)
    return {
        "fix": fix if is_offered else Fix.REPLAY,
        "spelling": selection.value or commonest,
        "target": _FIELD_THAT_MENDS.get(selection.code, selection.field),
    }
