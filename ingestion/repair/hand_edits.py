"""What a person has corrected in one record, which no bulk replay may undo."""

from collections.abc import Sequence

from django.db.models import Max

from bunkerflow.contract.problems import Problem
from ingestion.models import Correction, Revision
from ingestion.pipeline import accept
from ingestion.pipeline.records import Candidate, Outcome, TradeKey
from ingestion.repair import edits
from ingestion.repair.attempts import Attempt
from ingestion.repair.edits import Edit

WOULD_BE_UNDONE = Problem(
    "",
    "corrected_by_hand",
    "Someone has corrected this trade by hand, and this record would undo that. Replay it on its own to apply it.",
)


def standing(trades: Sequence[TradeKey]) -> dict[TradeKey, Edit]:
    """Returns the corrections that still hold.

    A correction lapses with the next revision that the source, or a person, makes.
    """
    stored = list(Correction.objects.filter(record_id__among={record_id for _, record_id in trades}))
    revisions = Revision.objects.filter(record_id__among={each.record_id for each in stored})
    current = set(revisions.values_list("source", "record_id").annotate(Max("number")))
    return {
        (each.source, each.record_id): Edit.decode(each.edit)
        for each in stored
        if (each.source, each.record_id, each.revision) in current
    }


def is_undone(correction: Edit, attempt: Attempt, candidate: Candidate) -> bool:
    """Whether the record would say something else with the correction laid over it."""
    letter = attempt.letter
    (corrected,) = accept.candidates([edits.record_of(letter, correction.after(attempt.edit, letter))])
    return corrected.digest != candidate.digest


def remember(attempts: Sequence[Attempt], upheld: dict[TradeKey, Edit]) -> None:
    """Notes the corrections that these replays have made. Those in `upheld` pass on to their trades' new revisions."""
    made: dict[TradeKey, Correction] = {}
    corrections = dict(upheld)
    for attempt in attempts:
        if attempt.result and attempt.result.outcome is not Outcome.STALE:
            source, record_id = key = attempt.result.candidate.key
            if edit := attempt.by_hand or corrections.get(key):
                corrections[key], revision = edit, attempt.result.revision
                made[key] = Correction(source=source, record_id=record_id, revision=revision, edit=edit.encode())
    Correction.objects.bulk_create(
        made.values(), update_conflicts=True, unique_fields=["record_id", "source"], update_fields=["revision", "edit"]
    )
