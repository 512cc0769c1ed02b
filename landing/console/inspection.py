"""A dead letter laid out for a person: each value beside its causes, and the bad ones marked in the raw input."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from bunkerflow.contract import printable
from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline import accept, mappings
from ingestion.pipeline.prepare import contract_values
from ingestion.pipeline.records import Outcome
from ingestion.pipeline.rejections import KIND
from ingestion.repair import edits, mending
from ingestion.repair.attempts import Attempt
from ingestion.repair.edits import RECORD_ID, Kept
from ingestion.repair.replaying import ReplayRequest
from ingestion.values import codes
from ingestion.values.text import is_blank
from landing.trades import history

SHOWN_RAW_BYTES = 20_000
_SHOWN_VALUE_LENGTH = 1000


class Value(NamedTuple):
    field: str
    sent_as: str
    """The record's own name for it, if it has the field."""
    text: str


class Stretch(NamedTuple):
    text: str
    is_bad: bool


class Comparison(NamedTuple):
    current: history.Step
    rows: list[history.Difference]
    """Every field, changed or not."""
    is_cancellation: bool
    outcome: Outcome | None
    """How a replay would end now."""

    @property
    def would_change_nothing(self) -> bool:
        return self.outcome in (Outcome.STALE, Outcome.DUPLICATE)


class Inspection:
    def __init__(self, letter: DeadLetter) -> None:
        self.letter = letter
        self.is_record = letter.kind == KIND
        self.code, self.causes = str(letter.code), list(letter.details)
        self.kept_edit = edits.kept([letter.pk]).get(letter.pk, Kept()).edit
        self._source = mappings.source_of(letter)
        self._record = edits.record_of(letter, self.kept_edit) if self.is_record else None

    def note(self, attempt: Attempt) -> None:
        """Puts the causes of an attempt in place of the stored ones, which are about the record before its edit."""
        self.code, self.causes = attempt.code or self.code, msgspec.to_builtins(list(attempt.problems))

    def causes_of(self, field: str) -> list[dict[str, str]]:
        return [cause for cause in self.causes if cause["field"] == field]

    @cached_property
    def values(self) -> list[Value]:
        """One for each field of the contract, or none if the input is not a record that can be read."""
        if self._record is None or self._record.fields is None:
            return []
        read = contract_values(self._record, self._source) | {RECORD_ID: self._record.record_id}
        sent_as = self._names(self._record.fields)
        return [
            Value(
                field,
                printable.of_value(sent_as.get(field)),
                printable.of_value(read.get(field))[:_SHOWN_VALUE_LENGTH],
            )
            for field in self._source.field_names
        ]

    @property
    def other_causes(self) -> list[dict[str, str]]:
        """The causes that are about no one value."""
        shown = {value.field for value in self.values}
        return [cause for cause in self.causes if cause["field"] not in shown]

    @property
    def raw(self) -> list[Stretch]:
        fields = self.letter.record_fields or {}
        sent, sent_as = self._source.field_map.values(fields), self._names(fields)
        bad = {cause["field"] for cause in self.letter.details} & sent.keys()
        shown = printable.of_bytes(bytes(self.letter.raw[:SHOWN_RAW_BYTES]))
        return _marked(shown, (_place(shown, sent_as.get(field, ""), sent[field]) for field in bad))

    @cached_property
    def comparison(self) -> Comparison | None:
        """For an open conflict: the trade as it stands, and as applying the letter would leave it."""
        letter = self.letter
        if self._record is None or letter.code not in codes.CONFLICTS or letter.state != DeadLetter.State.OPEN:
            return None
        (candidate,) = accept.candidates([self._record])
        steps = history.revisions(*candidate.key, newest=1)
        if candidate.problems or not steps:
            return None
        (current,) = steps
        old, new = history.values(current.event.payload if current.event else None), history.values(candidate.payload)
        rows = [history.Difference(name, old.get(name), new.get(name)) for name in old | new]
        return Comparison(current, rows, candidate.payload is None, self._rehearsed())

    def _rehearsed(self) -> Outcome | None:
        with suppress(mending.NotOpen):
            result = mending.replay(self.letter, ReplayRequest("", overwrite=True), dry_run=True).result
            return result.outcome if result else None
        return None

    def _names(self, fields: dict[str, Any]) -> dict[str, str]:
        """Returns, by contract field, the name in the record that it is read from."""
        field_map = self._source.field_map
        by_path = {
            field: str(match.parts[-1])
            for field, path in field_map.paths.items()
            for match in path.finditer(fields)
            if match.parts
        }
        plan = reversed(field_map.plan(tuple(fields)))
        return {field: name for field, name in plan if not is_blank(fields[name])} | by_path


def _place(raw: str, name: str, value: Any) -> tuple[int, int] | None:
    """Finds a value in the raw input.

    The input may be JSON or a row of a table, so this looks for text: the value, after its name if it has one.
    """
    named = [at + len(each) for each in _spellings(name) if (at := raw.find(f'"{each}"')) >= 0]
    start = min(named) + 2 if named else 0
    spellings = _spellings(value) if isinstance(value, str) else {printable.of_value(value), json.dumps(value)}
    return min(((at, at + len(each)) for each in spellings if (at := raw.find(each, start)) >= 0), default=None)


def _spellings(value: str) -> set[str]:
    spellings = {json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    with suppress(UnicodeEncodeError):  # half a surrogate pair can only have been written as an escape
        spellings.add(printable.of_bytes(value.encode("utf-8", "surrogateescape")))
    return spellings


def _marked(raw: str, places: Iterable[tuple[int, int] | None]) -> list[Stretch]:
    stretches, done = [], 0
    for start, end in sorted(filter(None, places)):
        if start >= done:
            stretches += [Stretch(raw[done:start], False), Stretch(raw[start:end], True)]
            done = end
    return [*stretches, Stretch(raw[done:], False)]
