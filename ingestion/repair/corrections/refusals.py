from collections.abc import Collection

from bunkerflow.contract.problems import Problem
from ingestion.values import codes


class Refused(Exception):
    """Nothing was changed."""

    def __init__(self, code: str, message: str, problems: Collection[Problem] = ()) -> None:
        super().__init__(message)
        self.code, self.problems = code, list(problems)

    @classmethod
    def because_of(cls, problems: Collection[Problem]) -> "Refused":
        return cls(codes.summarize(problems), " ".join(each.message for each in problems), problems)
