"""Every reason to reject a record. The codes are public: add to them, but never rename one."""

from collections.abc import Iterable

from bunkerflow.contract.problems import Problem

NORMALIZATION_FAILED = "normalization_failed"
VALIDATION_FAILED = "validation_failed"

INVALID = frozenset(
    {
        "invalid_imo",
        "invalid_locode",
        "unknown_product",
        "out_of_range",
        "future_timestamp",
        "unknown_port",
        "unknown_status",
        "unknown_side",
    }
)
"""The value was read, and is not acceptable. Any other cause means that something could not be read."""

VERSION_CONFLICT = "version_conflict"
POSSIBLE_REPLAY = "possible_replay"
CHANGE_HELD = "change_held"
REPEATED_ID = "repeated_id"
DIFFERENT_TRADE = "different_trade"
CONFLICTS = frozenset({VERSION_CONFLICT, POSSIBLE_REPLAY, CHANGE_HELD, REPEATED_ID, DIFFERENT_TRADE})


class BadValue(ValueError):
    """Raised by whatever reads or checks one value. The caller knows which field it was."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def of(self, field: str) -> Problem:
        return Problem(field, self.code, str(self))


def summarize(problems: Iterable[Problem]) -> str:
    return VALIDATION_FAILED if all(problem.code in INVALID for problem in problems) else NORMALIZATION_FAILED
