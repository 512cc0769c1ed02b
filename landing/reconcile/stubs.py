"""Notices a dead letter that was deleted, by the stub that it left."""

from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from bunkerflow.contract.problems import Problem
from bunkerflow.database import sql
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.dead_letters import Failure
from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline import rejections
from landing.models import LetterStub
from landing.reconcile.findings import DEAD_LETTERS, MISSING, Finding


def leave(new: Sequence[Failure]) -> None:
    """A letter that was deleted and is now made again has its stub already."""
    known = set(LetterStub.objects.filter(pk__among={each.fingerprint for each in new}).values_list("pk", flat=True))
    rows = [(each.fingerprint, each.source, each.record_id, each.channel, each.origin, each.code) for each in new]
    columns = ["fingerprint", "source", "record_id", "channel", "origin", "code"]
    sql.insert(LetterStub, columns, [row for row in rows if row[0] not in known])


def findings() -> Iterator[Finding]:
    for stub in _orphans().iterator():
        yield Finding(MISSING, DEAD_LETTERS, f"The dead letter of {stub} was deleted.")


@transaction.atomic
def replace_letters() -> None:
    """The record is gone for good. An open letter that says so keeps the loss in front of an operator."""
    lost = list(_orphans())
    dead_letters.record([_notice(stub) for stub in lost])
    LetterStub.objects.filter(pk__among={stub.pk for stub in lost}).delete()


def _orphans() -> QuerySet[LetterStub]:
    return LetterStub.objects.filter(~Exists(DeadLetter.objects.filter(fingerprint=OuterRef("pk"))))


def _notice(stub: LetterStub) -> Failure:
    message = f"The dead letter of this record ({stub.code}) was deleted. Have the record sent again."
    return Failure(
        kind=rejections.KIND,
        code="letter_deleted",
        problems=[Problem("", "letter_deleted", message)],
        raw=f"deleted letter {stub.fingerprint}".encode(),
        source=stub.source,
        record_id=stub.record_id,
        channel=stub.channel,
        origin=stub.origin,
    )
