"""What the pipeline keeps in, and learns from, the dead letters of rejected records."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import QuerySet

from bunkerflow.contract.events import Channel
from bunkerflow.database import prepared, sql
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Correction
from ingestion.pipeline import revise
from ingestion.pipeline.records import Candidate, Offset, Result, TradeKey
from ingestion.values import codes, versions
from ingestion.values.dialect import Dialect

KIND = "record"
WITHDRAWN = "Its file was undone: "
"""Begins the resolution of a letter that was discarded with its file. Such a discard keeps no record out."""


class Context(msgspec.Struct, omit_defaults=True):
    """What a letter's record had besides its fields."""

    version: str = ""
    offset: Offset | None = msgspec.field(default=None, name="mark")  # the key that stored letters have
    dialect: Dialect | None = None
    repeats_id: bool = False
    hold: str = ""

    @classmethod
    def of(cls, stored: object) -> "Context":
        return msgspec.convert(stored, cls)


def failure(result: Result, channel: Channel, arrived_at: datetime) -> dead_letters.Failure:
    candidate, record = result.candidate, result.candidate.record
    version = versions.to_text(candidate.version)
    context = Context(version, record.offset, record.dialect, candidate.repeats_id, record.hold)
    return dead_letters.Failure(
        kind=KIND,
        code=result.code,
        problems=result.problems,
        raw=record.raw,
        fields=record.fields,
        source=record.source,
        record_id=candidate.record_id,
        channel=channel.value,
        origin=record.origin,
        context=msgspec.to_builtins(context),
        seen_at=arrived_at,
    )


def record(failures: Sequence[dead_letters.Failure], lettered: Collection[str]) -> list[str]:
    """Stores the failures, and returns the fingerprints of the letters that this opens, or opens again.

    `lettered` has every id of theirs that already has a letter.
    """
    fingerprints = dict.fromkeys(each.fingerprint for each in failures)
    old = {each.fingerprint for each in failures if each.record_id in lettered}
    letters = DeadLetter.objects.filter(fingerprint__among=old)
    withdrawn, settled = [], set()
    for fingerprint, state, resolution in letters.values_list("fingerprint", "state", "resolution") if old else ():
        if state == DeadLetter.State.DISCARDED and resolution.startswith(WITHDRAWN):
            withdrawn.append(fingerprint)
        elif state != DeadLetter.State.RESOLVED:
            settled.add(fingerprint)
    dead_letters.record(failures)
    if withdrawn:
        opened = {"state": DeadLetter.State.OPEN, "closed_at": None, "closed_by": "", "resolution": ""}
        DeadLetter.objects.filter(fingerprint__among=withdrawn).update(**opened)
    return [each for each in fingerprints if each not in settled]


def named_in_letters(sources: Collection[str], record_ids: Collection[str]) -> set[str]:
    """Gives those of the ids that have a dead letter, in whatever state."""
    return {record_id for (record_id,) in _named(sources, record_ids)}


@prepared.Query
def _named(sources: Collection[str], record_ids: Collection[str]) -> QuerySet[Any, Any]:
    return DeadLetter.objects.filter(kind=KIND, source__among=sources, record_id__among=record_ids).values_list(
        "record_id"
    )


class Repairs:
    """The bad records that an operator has mended, for when their source sends them again unchanged."""

    def __init__(self, trades: Collection[TradeKey]) -> None:
        self._revisions: dict[TradeKey, dict[str, int | None]] = {}
        if trades:
            repaired = _letters_of(trades).filter(repaired_revision__isnull=False)
            for source, record_id, fingerprint, revision in repaired.values_list(
                "source", "record_id", "fingerprint", "repaired_revision"
            ):
                self._revisions.setdefault((source, record_id), {})[fingerprint] = revision

    def cover(self, candidate: Candidate, current_revision: int) -> bool:
        """A repair holds until the trade's next revision."""
        repairs, record = self._revisions and self._revisions.get(candidate.key), candidate.record
        if not repairs:
            return False
        fingerprint = dead_letters.fingerprint(KIND, *candidate.key, record.fields, record.raw)
        return repairs.get(fingerprint) == current_revision


def pass_on_repairs(held: Mapping[TradeKey, tuple[int, Collection[int]]]) -> None:
    """Lets repairs hold under new revisions. `held` has each trade's new one, and those that it takes over from."""
    for model, column in ((DeadLetter, "repaired_revision"), (Correction, "revision")) if held else ():
        rows = model.objects.filter(record_id__among={record_id for _, record_id in held})
        moved = [
            (held[source, record_id][0], id)
            for id, source, record_id, revision in rows.values_list("id", "source", "record_id", column)
            if (source, record_id) in held and revision in held[source, record_id][1]
        ]
        sql.update(model, [column], ["id"], moved)


def resolve_superseded(revised: Mapping[TradeKey, revise.Trade]) -> None:
    """Closes the unreadable or invalid records that are older than their trade's new revision."""
    if not revised:
        return
    # The state is left out of the query so that the planner cannot prefer its index to the trade's.
    letters = _letters_of(revised).filter(code__in=[codes.NORMALIZATION_FAILED, codes.VALIDATION_FAILED])
    superseded = [
        letter.id
        for letter in letters.values_list("id", "state", "source", "record_id", "context", "last_seen_at", named=True)
        if letter.state == DeadLetter.State.OPEN
        and (trade := revised.get((letter.source, letter.record_id)))
        and revise.is_older(versions.from_text(Context.of(letter.context).version), letter.last_seen_at, trade)
    ]
    if superseded:
        dead_letters.close(
            DeadLetter.objects.filter(id__among=superseded),
            DeadLetter.State.RESOLVED,
            "A later record of the trade was accepted.",
        )


def withdraw_holds(confirmed: Mapping[TradeKey, datetime]) -> None:
    """Closes the inferred cancellations of trades that their source has since shown again, unchanged."""
    if not confirmed:
        return
    held = _letters_of(confirmed).filter(code=codes.CHANGE_HELD)
    withdrawn = [
        letter.id
        for letter in held.values_list("id", "source", "record_id", "context", "last_seen_at", named=True)
        if (seen_at := confirmed.get((letter.source, letter.record_id)))
        and letter.last_seen_at < seen_at
        and Context.of(letter.context).hold
    ]
    if withdrawn:
        letters = DeadLetter.objects.filter(id__among=withdrawn)
        dead_letters.close(letters, DeadLetter.State.RESOLVED, "The source has sent the trade again.")


def _letters_of(trades: Collection[TradeKey]) -> QuerySet[DeadLetter]:
    return DeadLetter.objects.filter(
        kind=KIND,
        source__in={source for source, _ in trades},
        record_id__among={record_id for _, record_id in trades},
    )
