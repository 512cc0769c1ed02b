"""Recognizes the records that an operator has discarded, which must not land whatever has changed since."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import QuerySet

from bunkerflow.contract.problems import Problem
from bunkerflow.database import prepared, sql
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline.batches import Candidates
from ingestion.pipeline.records import Candidate, Outcome, Result
from ingestion.pipeline.rejections import KIND, WITHDRAWN


class Discards:
    """The discarded letters of a batch's sound records. A source that has none costs one query."""

    def __init__(self, candidates: Candidates, sources: Collection[str]) -> None:
        self._names: set[tuple[str, str]] = set()
        self._letters: dict[str, DeadLetter] = {}
        self._seen: set[DeadLetter] = set()
        if _any_discarded(sources):
            discarded = _discarded(sources)
            named = discarded.filter(record_id__among={id for each in candidates for id in _ids(each)})
            self._names = set(named.values_list("source", "record_id").distinct())
            found = discarded.filter(fingerprint__among={key for each in candidates for key in self._prints(each)})
            binding = found.exclude(resolution__startswith=WITHDRAWN).only("fingerprint", "code", "times_seen")
            self._letters = {letter.fingerprint: letter for letter in binding}

    def __bool__(self) -> bool:
        return bool(self._letters)

    def refusal(self, candidate: Candidate, arrived_at: datetime, revision: int) -> Result | None:
        """For a discarded record, a rejection under its letter's code."""
        if not self._letters or candidate.record.replay:
            return None
        letter = next(filter(None, map(self._letters.get, self._prints(candidate))), None)
        if letter is None:
            return None
        letter.times_seen, letter.last_seen_at = letter.times_seen + 1, arrived_at
        self._seen.add(letter)
        message = f"This record was discarded as dead letter {letter.pk}. To let it land, reopen that letter."
        problem = Problem("", "discarded", message)
        return Result(candidate, Outcome.REJECTED, revision, letter.code, [problem], is_discarded=True)

    def store_times_seen(self) -> None:
        """The letters' causes stay as they were when they were discarded."""
        rows = sorted((letter.times_seen, letter.last_seen_at, letter.pk) for letter in self._seen)
        sql.update(DeadLetter, ["times_seen", "last_seen_at"], ["id"], rows)

    def _prints(self, candidate: Candidate) -> list[str]:
        """A record that could not be read at the time is known by its bytes."""
        record = candidate.record
        return [
            dead_letters.fingerprint(KIND, record.source, record_id, fields, record.raw)
            for record_id in _ids(candidate)
            if (record.source, record_id) in self._names
            for fields in (record.fields, None)
        ]


def _discarded(sources: Collection[str]) -> QuerySet[DeadLetter]:
    return DeadLetter.objects.filter(kind=KIND, state=DeadLetter.State.DISCARDED, source__among=sources)


_any_discarded = prepared.Query(lambda sources: _discarded(sources).values_list("id")[:1])


def _ids(candidate: Candidate) -> set[str]:
    """Those that its letter may have. An id taken from the fields was another, or none, under other settings."""
    if candidate.problems:
        return set()
    if candidate.record.record_id:
        return {candidate.record_id}
    reference = candidate.value("trade_reference") or ""
    return {candidate.record_id, *candidate.record_id.split("|"), reference, ""}
