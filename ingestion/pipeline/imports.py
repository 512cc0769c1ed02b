"""Keeps the list of imports: which batches and letters belong to each, and what they came to."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.database import sql
from ingestion.models import Import, ImportedLetter
from ingestion.pipeline.records import Outcome
from ingestion.pipeline.results import Results


def begin(kind: Import.Kind, source: str, name: str, by: str, sha256: str = "") -> Import:
    return Import.objects.create(
        kind=kind, source=source, name=name, sha256=sha256, started_by=by, started_at=timezone.now()
    )


def count(import_id: int, results: Results) -> None:
    """Adds a batch, in its transaction. An import that goes on after an undo is no longer undone."""
    outcomes = results.outcomes()
    Import.objects.filter(pk=import_id).update(
        made=F("made") + outcomes[Outcome.ACCEPTED],
        amended=F("amended") + outcomes[Outcome.AMENDED],
        cancelled=F("cancelled") + outcomes[Outcome.CANCELLED],
        duplicate=F("duplicate") + outcomes[Outcome.DUPLICATE] + outcomes[Outcome.STALE],
        rejected=F("rejected") + outcomes[Outcome.REJECTED],
        undone_at=None,
        undone_by="",
    )


def add_letters(import_id: int, fingerprints: Iterable[str]) -> None:
    sql.insert(ImportedLetter, ["import_id", "fingerprint"], [(import_id, each) for each in fingerprints])


def finish(import_id: int, *, is_whole: bool = True) -> None:
    """Ends an import, and records it as an act.

    A pull that changed nothing is no act: a source may be pulled every few seconds.
    """
    with transaction.atomic():
        Import.objects.filter(pk=import_id).update(finished_at=timezone.now() if is_whole else None)
        run = Import.objects.get(pk=import_id)
        if run.kind != Import.Kind.PULL or run.made or run.amended or run.cancelled or _has_letters(run):
            trail.record(run.started_by, "import", str(run), after=to_json(run))


def drop_empty(pulls: Iterable[str]) -> None:
    """Forgets those of the named pull runs that left nothing to undo."""
    empty = Import.objects.filter(kind=Import.Kind.PULL, name__among=list(pulls), made=0, amended=0, cancelled=0)
    empty.exclude(id__in=ImportedLetter.objects.values("import_id")).delete()


def to_json(run: Import) -> dict[str, Any]:
    return {
        "id": run.pk,
        "kind": run.kind,
        "sourceSystem": run.source,
        "name": run.name,
        "sha256": run.sha256 or None,
        "by": run.started_by or None,
        "startedAt": run.started_at.isoformat(),
        "finishedAt": run.finished_at and run.finished_at.isoformat(),
        "made": run.made,
        "amended": run.amended,
        "cancelled": run.cancelled,
        "duplicate": run.duplicate,
        "rejected": run.rejected,
        "undoneAt": run.undone_at and run.undone_at.isoformat(),
        "undoneBy": run.undone_by or None,
    }


def _has_letters(run: Import) -> bool:
    return ImportedLetter.objects.filter(import_id=run.pk).exists()
