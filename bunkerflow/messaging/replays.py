"""How each kind of dead letter is tried again. The app that makes a kind registers it in `AppConfig.ready()`."""

from typing import TYPE_CHECKING, Protocol

from bunkerflow.contract.problems import Problem

if TYPE_CHECKING:
    from bunkerflow.messaging.models import DeadLetter


class StillFailing(Exception):
    """The letter stays open."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(" ".join(problem.message for problem in problems))
        self.problems = problems


class Handler(Protocol):
    def __call__(self, letter: "DeadLetter", *, dry_run: bool) -> str:
        """Tries the letter again, and returns a sentence on what happened or raises `StillFailing`.

        It is called outside any transaction, and the caller closes the letter afterwards, so calling it twice must
        have the effect of once. A dry run changes nothing.
        """


handlers: dict[str, Handler] = {}
"""By the letter's kind."""
