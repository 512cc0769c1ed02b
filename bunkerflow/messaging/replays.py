"""How each kind of dead letter is tried again. The app that makes a kind registers it in `AppConfig.ready()`."""

from bunkerflow.contract.problems import Problem


class StillFailing(Exception):
    """The letter stays open."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(" ".join(problem.message for problem in problems))
        self.problems = problems


handlers: dict[str, str] = {}
"""By kind, the dotted path of a function `(letter: DeadLetter, *, dry_run: bool) -> str`.

It returns a sentence on what happened, or raises `StillFailing`. It is called outside any transaction, and the
caller closes the letter afterwards, so calling it twice must have the effect of once. A dry run changes nothing.
"""
