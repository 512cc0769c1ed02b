"""Replay, discard and reopen, for one letter or many. Each step commits whole, so a run can be cut short."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging import dead_letters, replays
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Alias, Import
from ingestion.pipeline import imports
from ingestion.pipeline.rejections import KIND
from ingestion.repair import aliases, edits, replaying
from ingestion.repair.attempts import Attempt, Tally, change_of
from ingestion.repair.replaying import ReplayRequest
from ingestion.repair.selection import Pick

State = DeadLetter.State

_LETTERS_PER_STEP = 500
_NOT_EDITABLE = Problem(
    "", "not_editable", "Only a rejected record can be edited. This letter is replayed only as it is."
)


class NotOpen(Exception):
    def __init__(self, letter_id: int) -> None:
        super().__init__(f"Dead letter {letter_id} is no longer open.")


def replay(letter: DeadLetter, request: ReplayRequest, *, dry_run: bool = False) -> Attempt:
    """Replays one letter. `letter` is as the operator saw it. Raises `NotOpen`."""
    if letter.kind == KIND:
        attempts = _replay_records({letter.pk: letter.code}, request, dry_run)
    else:
        attempts = _replay_message(letter.pk, request, dry_run, outages={})
    if not attempts:
        raise NotOpen(letter.pk)
    return attempts[0]


def replay_many(
    picks: Sequence[Pick],
    request: ReplayRequest,
    *,
    alias: Alias | None = None,
    dry_run: bool = False,
    tally: Tally | None = None,
) -> Tally:
    """Adds the alias, if there is one, and replays the letters. A dry run does the same and undoes each step."""
    request, tally = replace(request, is_bulk=True), tally or Tally()
    if alias and not dry_run:
        aliases.save(alias, request.by)
    records = [pick for pick in picks if pick.kind == KIND]
    if records and not dry_run:
        tally.import_id = _repair(records, request.by, tally.import_id)
        request = replace(request, import_id=tally.import_id)
    for step in _steps(records):
        for attempt in _replay_records(step, request, dry_run, alias if dry_run else None):
            tally.add(attempt)
    if request.import_id:  # each letter's replay is an act already
        Import.objects.filter(pk=request.import_id).update(finished_at=timezone.now())
    outages: dict[str, Problem] = {}
    for pick in picks:
        if pick.kind != KIND:
            for attempt in _replay_message(pick.id, request, dry_run, outages):
                tally.add(attempt)
    return tally


def discard(letter_ids: Sequence[int], reason: str, by: str) -> int:
    """Returns how many of the letters were still open."""
    discarded = 0
    for start in range(0, len(letter_ids), _LETTERS_PER_STEP):
        step = DeadLetter.objects.filter(id__among=letter_ids[start : start + _LETTERS_PER_STEP])
        with transaction.atomic():
            letters = replaying.lock(step.only("state", "code", "details"))
            after = {"state": State.DISCARDED.value, "resolution": reason}
            trail.record_many(by, "discard", [change_of(letter, after) for letter in letters])
            edits.forget(letter.pk for letter in letters)
            discarded += dead_letters.close(step, State.DISCARDED, reason, by)
    return discarded


def reopen(letter_ids: Sequence[int], by: str) -> int:
    """Takes back a discard. Returns how many of the letters were still discarded."""
    reopened = 0
    for start in range(0, len(letter_ids), _LETTERS_PER_STEP):
        step = DeadLetter.objects.filter(id__among=letter_ids[start : start + _LETTERS_PER_STEP])
        with transaction.atomic():
            letters = replaying.lock(step.only("state", "code", "details"), state=State.DISCARDED)
            trail.record_many(by, "reopen", [change_of(letter, {"state": State.OPEN.value}) for letter in letters])
            discarded = step.filter(state=State.DISCARDED)
            reopened += discarded.update(state=State.OPEN, closed_at=None, closed_by="", resolution="")
    return reopened


def _repair(picks: Sequence[Pick], by: str, begun: int | None) -> int:
    """Lists a bulk replay among the imports, so that it can be undone. All the rounds of a run are one."""
    sources = {pick.source for pick in picks}
    source = min(sources) if len(sources) == 1 else ""
    if begun is None:
        return imports.begin(Import.Kind.REPAIR, source, "replay of dead letters", by).pk
    Import.objects.filter(pk=begun).exclude(source=source).update(source="")
    return begun


def _steps(picks: Sequence[Pick]) -> Iterator[dict[int, str]]:
    """Divides the letters into transactions.

    All of a trade's letters are in one step. No step then depends on another, so a dry run may undo each.
    """
    by_trade: dict[object, list[Pick]] = defaultdict(list)
    for pick in picks:
        by_trade[pick.source, pick.record_id or pick.id].append(pick)
    step: dict[int, str] = {}
    # Each change of channel within a step costs a batch of its own.
    for letters in sorted(by_trade.values(), key=lambda letters: letters[0].channel):
        step |= {pick.id: pick.code for pick in letters}
        if len(step) >= _LETTERS_PER_STEP:
            yield step
            step = {}
    if step:
        yield step


def _replay_records(
    step: dict[int, str], request: ReplayRequest, dry_run: bool, trial: Alias | None = None
) -> list[Attempt]:
    with transaction.atomic():
        if trial:
            aliases.save(trial, request.by)
        attempts = replaying.replay(step, request)
        transaction.set_rollback(dry_run)
    return attempts


def _replay_message(
    letter_id: int, request: ReplayRequest, dry_run: bool, outages: dict[str, Problem]
) -> list[Attempt]:
    """Gives a letter that is not a rejected record to the handler that its maker registered.

    `outages` remembers, by destination, a bus that did not answer: each further letter would wait as long again.
    """
    still_open = DeadLetter.objects.filter(id=letter_id, state=State.OPEN)
    letter = still_open.first()
    if letter is None:
        return []
    destination = letter.context.get("destination", "")
    try:
        if request.edit and request.is_bulk:
            raise replays.StillFailing(_NOT_EDITABLE)
        if destination in outages:
            raise replays.StillFailing(outages[destination])
        attempt = Attempt(letter, replays.handlers[letter.kind](letter, dry_run=dry_run))
        attempt.warnings = [_NOT_EDITABLE] if request.edit else []
    except replays.StillFailing as failure:
        attempt = Attempt(letter, code=failure.problems[0].code, problems=failure.problems)
        if destination and attempt.code == "bus_unavailable":
            outages[destination] = failure.problems[0]
    if not dry_run:
        with transaction.atomic():
            if attempt.resolution and not dead_letters.close(
                still_open, State.RESOLVED, attempt.resolution, request.by
            ):
                return []
            trail.record_many(request.by, "replay", [attempt.for_audit()])
    return [attempt]
