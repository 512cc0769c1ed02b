"""What came of replaying one letter, and of replaying many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bunkerflow.audit.trail import Change
from bunkerflow.contract import events
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline.records import Result
from ingestion.repair.edits import NO_EDIT, Edit

_EXAMPLES = 10


@dataclass
class Attempt:
    letter: DeadLetter
    """As it was before."""
    resolution: str = ""
    """What happened. Blank if the letter stays open."""
    code: str = ""
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    result: Result | None = None
    """The pipeline's, if it took the record."""
    edit: Edit = NO_EDIT
    by_hand: Edit = NO_EDIT
    """The part of the edit that a person made for this one letter."""

    @property
    def outcome(self) -> str:
        if self.result:
            return self.result.outcome.value
        return "Resolved" if self.resolution else "Rejected"

    def to_json(self) -> dict[str, Any]:
        result = self.result
        return {
            "outcome": self.outcome,
            "eventId": result and events.event_id(*result.candidate.key, result.revision),
            "revision": result and result.revision,
            "warnings": self.warnings,
        }

    def for_audit(self) -> Change:
        after: dict[str, object]
        if self.resolution:
            after = {"state": DeadLetter.State.RESOLVED.value, "resolution": self.resolution}
        else:
            after = {"state": DeadLetter.State.OPEN.value, "code": self.code, "details": self.problems}
        return change_of(self.letter, after | self.edit.to_json())


def subject_of(letter_id: int) -> str:
    return f"dead letter {letter_id}"


def change_of(letter: DeadLetter, after: dict[str, Any]) -> Change:
    before = {"state": letter.state, "code": letter.code, "details": letter.details}
    return Change(subject_of(letter.pk), before, after, letter.record_id)


@dataclass
class Reasons:
    """How often each cause came up, with its first message."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    messages: dict[tuple[str, str], str] = field(default_factory=dict)

    def add(self, problems: Sequence[Problem]) -> None:
        for problem in problems:
            self.counts[problem.field, problem.code] += 1
            self.messages.setdefault((problem.field, problem.code), problem.message)

    @classmethod
    def of(cls, listed: Sequence[Mapping[str, Any]]) -> "Reasons":
        """Reads back the result of `to_json`."""
        by_cause = {(each["field"], each["code"]): each for each in listed}
        counts = Counter({cause: each["count"] for cause, each in by_cause.items()})
        return cls(counts, {cause: each["message"] for cause, each in by_cause.items()})

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"field": name, "code": code, "message": self.messages[name, code], "count": count}
            for (name, code), count in self.counts.most_common()
        ]


@dataclass
class Tally:
    resolved: int = 0
    still_failing: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    causes: Reasons = field(default_factory=Reasons)
    warnings: Reasons = field(default_factory=Reasons)
    examples: list[Attempt] = field(default_factory=list)
    import_id: int | None = None
    """Under which the replays can be undone."""

    @classmethod
    def of(cls, told: Mapping[str, Any]) -> "Tally":
        """Reads back the result of `to_json`, which leaves out the examples."""
        causes, warnings = Reasons.of(told["causes"]), Reasons.of(told["warnings"])
        return cls(told["resolved"], told["stillFailing"], Counter(told["outcomes"]), causes, warnings)

    @property
    def matched(self) -> int:
        """The letters that were tried, without those that someone else closed in the meantime."""
        return self.resolved + self.still_failing

    def add(self, attempt: Attempt) -> None:
        if attempt.resolution:
            self.resolved += 1
            self.outcomes[attempt.outcome] += 1
            self.warnings.add(attempt.warnings)
        else:
            self.still_failing += 1
            self.causes.add(attempt.problems)
        if len(self.examples) < _EXAMPLES:
            self.examples.append(attempt)

    def to_json(self) -> dict[str, Any]:
        return {
            "matched": self.matched,
            "resolved": self.resolved,
            "stillFailing": self.still_failing,
            "outcomes": dict(self.outcomes),
            "causes": self.causes.to_json(),
            "warnings": self.warnings.to_json(),
        }
