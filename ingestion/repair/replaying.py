"""Replays rejected records through the pipeline, and settles their letters in the same transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import QuerySet
from django.utils import timezone
from msgspec.structs import replace

from bunkerflow.audit import trail
from bunkerflow.contract import jsontext
from bunkerflow.contract.events import Channel
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.database import sql
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Revision
from ingestion.pipeline import accept, imports
from ingestion.pipeline.records import Candidate, Outcome, RawRecord, Result, TradeKey
from ingestion.pipeline.rejections import Context
from ingestion.repair import edits, hand_edits
from ingestion.repair.attempts import Attempt
from ingestion.repair.edits import NO_EDIT, RECORD_ID, Edit, Kept
from ingestion.values import codes

State = DeadLetter.State

APPLIED_BY_REPLAY = codes.CONFLICTS - {codes.REPEATED_ID}
_RESOLUTIONS = {
    Outcome.ACCEPTED: "Accepted as revision {revision} of {trade}.",
    Outcome.AMENDED: "Applied as revision {revision} of {trade}.",
    Outcome.CANCELLED: "Cancelled {trade}, as revision {revision}.",
    Outcome.DUPLICATE: "Nothing changed: revision {revision} of {trade} already says this.",
    Outcome.STALE: "Nothing changed: revision {revision} of {trade} is newer.",
}


@dataclass(frozen=True)
class ReplayRequest:
    """What the operator asked for."""

    by: str
    edit: Edit = NO_EDIT
    overwrite: bool = False
    """Lets a record that repeats an id replace the one that came first."""
    is_bulk: bool = False
    named_code: str = ""
    """The code in a bulk replay's filter. No other conflict is touched."""
    import_id: int | None = None
    """The bulk repair that this is a part of."""


def replay(seen_codes: Mapping[int, str], request: ReplayRequest) -> list[Attempt]:
    """Runs the letters' records through the pipeline again.

    Call this inside a transaction, with the code that each letter had when it was chosen, in replay order.

    Letters that are no longer open are left out. A conflict is applied only if it is the one that was seen.
    """
    chosen = DeadLetter.objects.filter(id__among=list(seen_codes))
    locked = {letter.pk: letter for letter in lock(chosen, _new_trades(chosen, seen_codes, request))}
    letters = [locked[id] for id in seen_codes if id in locked]
    unasked = {each.pk: _unasked(each) for each in letters if _is_unasked_conflict(each, request)}
    kept = edits.kept(seen_codes)
    attempts = [_attempt(each, kept.get(each.pk, Kept()), request) for each in letters if each.pk not in unasked]
    candidates = list(accept.candidates(_record(each, seen_codes[each.letter.pk], request) for each in attempts))
    upheld = hand_edits.standing([each.key for each in candidates]) if request.is_bulk else {}

    sound = []
    for attempt, candidate in zip(attempts, candidates, strict=True):
        candidate.repeats_id = _repeats_id(attempt.letter, candidate) and not request.overwrite
        if problems := candidate.problems or _id_problems(attempt, candidate, request):
            attempt.code, attempt.problems = codes.summarize(problems), problems
            continue
        correction, record = upheld.get(candidate.key), candidate.record
        if correction and record.replay and hand_edits.is_undone(correction, attempt, candidate):
            record.replay = replace(record.replay, objection=hand_edits.WOULD_BE_UNDONE)
        sound.append((attempt, candidate))
    for channel, run in groupby(sound, lambda pair: pair[0].letter.channel):
        pairs = list(run)
        results = accept.accept(
            [candidate for _, candidate in pairs],
            Channel(channel),
            f"replay by {request.by}",
            import_id=request.import_id,
        )
        for (attempt, _), result in zip(pairs, results, strict=True):
            _note(attempt, result)

    _resolve([attempt for attempt in attempts if attempt.result], request.by)
    if request.import_id:
        imports.add_letters(request.import_id, (each.letter.fingerprint for each in attempts if each.result))
    _leave_open([attempt for attempt in attempts if not attempt.result])
    hand_edits.remember(attempts, upheld)
    trail.record_many(request.by, "replay", [attempt.for_audit() for attempt in attempts])
    return [*attempts, *unasked.values()]


def lock(
    letters: QuerySet[DeadLetter], other_trades: Iterable[TradeKey] = (), state: str = State.OPEN
) -> list[DeadLetter]:
    """Locks and returns the letters that are in this state.

    Their trades are locked first, which is the order in which `accept` takes the two.
    """
    trades = {*letters.values_list("source", "record_id"), *other_trades}
    sql.lock("trades", (f"{source}:{record_id}" for source, record_id in trades))
    return [letter for letter in letters.order_by("id").select_for_update() if letter.state == state]


def _is_unasked_conflict(letter: DeadLetter, request: ReplayRequest) -> bool:
    return request.is_bulk and letter.code in codes.CONFLICTS and letter.code != request.named_code


def _unasked(letter: DeadLetter) -> Attempt:
    message = f"Left as it is: a bulk replay takes such a conflict only if its filter names {letter.code}."
    return Attempt(letter, code=letter.code, problems=[Problem(letter.details[0]["field"], letter.code, message)])


def _attempt(letter: DeadLetter, kept: Kept, request: ReplayRequest) -> Attempt:
    """Joins the request's edit to the one that was kept.

    The later edit wins, unless it is made in bulk and the earlier was made by hand.
    """
    if request.is_bulk and kept.is_by_hand:
        return Attempt(letter, edit=kept.edit.after(request.edit, letter), by_hand=kept.edit)
    edit = request.edit.after(kept.edit, letter)
    return Attempt(letter, edit=edit, by_hand=NO_EDIT if request.is_bulk else edit)


def _new_trades(letters: QuerySet[DeadLetter], ids: Iterable[int], request: ReplayRequest) -> list[TradeKey]:
    """Returns the trades of the records that get their id, or another, only now."""
    kept = edits.kept(ids)
    movable = letters if RECORD_ID in request.edit.patch or kept else letters.filter(record_id="")
    moved = (edits.record_of(each, _attempt(each, kept.get(each.pk, Kept()), request).edit) for each in movable)
    return [candidate.key for candidate in accept.candidates(moved)]


def _record(attempt: Attempt, seen_code: str, request: ReplayRequest) -> RawRecord:
    letter = attempt.letter
    was_seen = letter.code == seen_code and letter.code in APPLIED_BY_REPLAY
    return edits.record_of(letter, attempt.edit, overrules_conflict=was_seen or request.overwrite)


def _repeats_id(letter: DeadLetter, candidate: Candidate) -> bool:
    repeated = letter.code == codes.REPEATED_ID or Context.of(letter.context).repeats_id
    return repeated and candidate.record_id == letter.record_id


def _id_problems(attempt: Attempt, candidate: Candidate, request: ReplayRequest) -> list[Problem]:
    """Objects to a record's new id where it may be a mistake.

    An id that the operator supplies must not turn one trade into another by accident.
    """
    new_id = candidate.record_id
    if new_id == attempt.letter.record_id or request.overwrite:
        return []
    if request.is_bulk and (RECORD_ID in request.edit.patch or new_id in request.edit.patch.values()):
        message = "This patch would give every record the same id. Replay them one at a time."
        return [Problem(RECORD_ID, "shared_id", message)]
    current = _current_revision(candidate.key) if attempt.letter.record_id else None
    if current and bytes(current.digest) != candidate.digest:
        return [Problem(RECORD_ID, "id_taken", f"{quote(new_id)} is the id of another trade. Choose a new one.")]
    return []


def _current_revision(trade: TradeKey) -> Revision | None:
    return Revision.objects.filter(source=trade[0], record_id=trade[1]).order_by("number").last()


def _note(attempt: Attempt, result: Result) -> None:
    if result.outcome is Outcome.REJECTED:
        attempt.code, attempt.problems = result.code, result.problems
    else:
        attempt.result = result
        trade = ":".join(result.candidate.key)
        attempt.resolution = _RESOLUTIONS[result.outcome].format(revision=result.revision, trade=trade)


def _resolve(attempts: Sequence[Attempt], by: str) -> None:
    now = timezone.now()
    sql.update(
        DeadLetter,
        ["state", "resolution", "closed_by", "closed_at", "repaired_revision"],
        ["id"],
        [(State.RESOLVED.value, each.resolution, by, now, _repaired(each), each.letter.pk) for each in attempts],
    )
    edits.forget(attempt.letter.pk for attempt in attempts)


def _repaired(attempt: Attempt) -> int | None:
    """Returns the revision during which the unchanged bad record counts as a duplicate.

    A record that passed unedited needs no such cover, and must follow its alias if that is corrected. One that was
    stale only by its time of arrival is news if it arrives again.
    """
    letter, result = attempt.letter, attempt.result
    if not (result and attempt.edit) or (result.outcome is Outcome.STALE and result.candidate.version is None):
        return None
    if result.candidate.record_id == letter.record_id:
        return result.revision
    original = _current_revision((letter.source, letter.record_id))
    return original.number if original else 0


def _leave_open(attempts: Sequence[Attempt]) -> None:
    """Stores why the letters still fail.

    An edit that leaves the record unsound is dropped, so that a wrong guess cannot land with a later repair.
    """
    letters = DeadLetter.objects.filter(id__among=[attempt.letter.pk for attempt in attempts])
    resolutions = dict(letters.values_list("id", "resolution"))
    for attempt in attempts:
        # Another letter of the same trade may have landed just now, and superseded this one.
        attempt.resolution = resolutions[attempt.letter.pk]
    failed = [each for each in attempts if not each.resolution and each.code != hand_edits.WOULD_BE_UNDONE.code]
    restated = [each for each in failed if each.code in codes.CONFLICTS or not each.edit]
    sql.update(
        DeadLetter,
        ["code", "details", "causes"],
        ["id"],
        [
            (each.code, jsontext.dumps(each.problems).decode(), dead_letters.causes(each.problems), each.letter.pk)
            for each in restated
        ],
    )
    edits.keep({each.letter.pk: Kept(each.edit, bool(each.by_hand)) for each in restated if each.edit})
