"""A bulk repair that a person takes in rounds: preview, try a few, run the rest."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec
from django.core import signing
from django.db.models import Max

from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Alias
from landing.console.mending import service
from landing.console.mending.attempts import Tally
from landing.console.mending.edits import Edit
from landing.console.mending.records import Order
from landing.console.mending.selection import Selection

LETTERS_PER_ROUND = 2000
TRIAL_LETTERS = 10

_SALT = "console.mending.run"


def up_to_now(selection: Selection) -> Selection:
    """Leaves out whatever is rejected from here on, which the operator has not seen."""
    return replace(selection, through=DeadLetter.objects.aggregate(last=Max("id"))["last"] or -1)


@dataclass
class Run:
    """The page carries it from round to round, signed, so that what runs is what was previewed.

    The server keeps nothing but the letters' states. A run that is abandoned leaves the rest open for the next.
    """

    selection: Selection
    edit: Edit
    alias: Alias | None
    total: int
    tally: Tally = field(default_factory=Tally)
    is_finished: bool = False

    @property
    def remaining(self) -> int:
        return 0 if self.is_finished else max(self.total - self.tally.matched, 1)

    def preview(self, by: str) -> Tally:
        """Of the first round."""
        picks = self.selection.picks(LETTERS_PER_ROUND)
        return service.replay_many(picks, Order(by, self.edit), alias=self.alias, dry_run=True)

    def advance(self, letters: int, by: str) -> None:
        """Replays the next letters. One that fails is not tried again in this run."""
        ahead = self.selection.picks(letters + 1)
        picks, self.is_finished = ahead[:letters], len(ahead) <= letters
        if picks:
            service.replay_many(picks, Order(by, self.edit), alias=self.alias, tally=self.tally)
            self.selection = replace(self.selection, after=picks[-1].id)

    @property
    def token(self) -> str:
        alias = self.alias and {name: getattr(self.alias, name) for name in ("field", "spelling", "value", "source")}
        parts = [asdict(self.selection), msgspec.to_builtins(self.edit), alias, self.total, self.tally.to_json()]
        return signing.dumps(parts, salt=_SALT, compress=True)

    @classmethod
    def of(cls, token: str) -> "Run":
        """Raises `signing.BadSignature`."""
        parts: list[Any] = signing.loads(token, salt=_SALT)
        selection, edit, alias, total, tally = parts
        return cls(Selection(**selection), Edit(**edit), alias and Alias(**alias), total, Tally.of(tally))
