"""What became of a batch's records."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import msgspec

from ingestion.pipeline.batches import Candidates
from ingestion.pipeline.records import COUNTED_AS, Candidate, Outcome, Result


@dataclass
class Results:
    """One for each candidate, in order."""

    batch: Candidates
    judged: dict[int, Result]
    """By row, in order, those that were judged one by one."""
    repeated: Collection[int] = ()
    """The rows that only say again all that is known of their trades. Every other is a new trade, accepted."""

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, row: int) -> Result:
        return self.judged.get(row) or self._unjudged(self.batch[row])

    def __iter__(self) -> Iterator[Result]:
        others = self.batch.picked([row for row in range(len(self)) if row not in self.judged])
        return (self.judged.get(row) or self._unjudged(next(others)) for row in range(len(self)))

    def outcomes(self) -> Counter[Outcome]:
        judged = Counter(result.outcome for result in self.judged.values())
        new = len(self) - len(self.judged) - len(self.repeated)
        return judged + Counter({Outcome.ACCEPTED: new, Outcome.DUPLICATE: len(self.repeated)})

    def _unjudged(self, candidate: Candidate) -> Result:
        return Result(candidate, Outcome.DUPLICATE if candidate.row in self.repeated else Outcome.ACCEPTED, 1)


class Counts(msgspec.Struct):
    accepted: int = 0
    duplicate: int = 0
    rejected: int = 0
    failed: int = 0

    def add(self, results: Iterable[Result]) -> "Counts":
        outcomes = results.outcomes() if isinstance(results, Results) else Counter(each.outcome for each in results)
        for outcome, count in outcomes.items():
            setattr(self, COUNTED_AS[outcome], getattr(self, COUNTED_AS[outcome]) + count)
        return self

    def to_json(self) -> dict[str, int]:
        return msgspec.structs.asdict(self)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in self.to_json().items())
