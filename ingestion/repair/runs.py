"""A bulk repair that a person takes in rounds: preview, try a few, run the rest."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec
from django.core import signing
from django.db.models import Max

from bunkerflow.audit.models import AuditEntry
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Alias
from ingestion.repair import aliases, mending
from ingestion.repair.attempts import Attempt, Tally
from ingestion.repair.edits import Edit
from ingestion.repair.replaying import ReplayRequest
from ingestion.repair.selection import Pick, Selection

LETTERS_PER_ROUND = 2000
TRIAL_LETTERS = 10

_SALT = "console.mending.run.3"  # a new one for each form of the token


def up_to_now(selection: Selection) -> Selection:
    """Leaves out whatever is rejected from here on, which the operator has not seen."""
    return replace(selection, through=DeadLetter.objects.aggregate(last=Max("id"))["last"] or -1)


@dataclass
class Run:
    """The page carries it from round to round, signed, so that what runs is what was previewed.

    The server keeps nothing but the letters' states. A run that is abandoned leaves the rest open for the next, and
    a page that is sent twice does no more than it did once.
    """

    selection: Selection
    edit: Edit
    alias: Alias | None
    total: int
    trial: tuple[int, ...]
    """The letters that a trial takes."""
    audited_through: int
    """The audit log's last entry at the preview."""
    tally: Tally = field(default_factory=Tally)
    is_finished: bool = False

    @classmethod
    def plan(cls, selection: Selection, edit: Edit, alias: Alias | None, total: int) -> "Run":
        trial = tuple(pick.id for pick in selection.picks(TRIAL_LETTERS))
        return cls(selection, edit, alias, total, trial, AuditEntry.objects.aggregate(last=Max("id"))["last"] or 0)

    @property
    def remaining(self) -> int:
        return 0 if self.is_finished else max(self.total - self.tally.matched, 1)

    def preview(self, by: str) -> Tally:
        """Returns what the first round would do, and changes nothing."""
        picks = self.selection.picks(LETTERS_PER_ROUND)
        return mending.replay_many(picks, self._request(by), alias=self.alias, dry_run=True)

    def try_out(self, by: str) -> None:
        """Replays the trial's letters. If the page was sent twice, it tells what became of them the first time."""
        if not (trial := self.trial):
            return
        self._replay(replace(self.selection, ids=trial).picks(), by)
        tried = [attempt.letter.pk for attempt in self.tally.examples]
        for letter in DeadLetter.objects.filter(id__in=trial, state=DeadLetter.State.RESOLVED).exclude(id__in=tried):
            self.tally.add(Attempt(letter, letter.resolution))
        self.selection, self.trial = replace(self.selection, after=trial[-1]), ()
        self.is_finished = not self.selection.picks(1)

    def advance(self, letters: int, by: str) -> None:
        """Replays the next letters. One that fails is not tried again in this run."""
        ahead = self.selection.picks(letters + 1)
        picks, self.is_finished, self.trial = ahead[:letters], len(ahead) <= letters, ()
        if picks:
            self._replay(picks, by)
            self.selection = replace(self.selection, after=picks[-1].id)

    def _replay(self, picks: list[Pick], by: str) -> None:
        if picks and self.alias:
            aliases.save_unless_withdrawn(self.alias, by, self.audited_through)
        mending.replay_many(picks, self._request(by), tally=self.tally)

    def _request(self, by: str) -> ReplayRequest:
        return ReplayRequest(by, self.edit, named_code=self.selection.code.lower())

    @property
    def token(self) -> str:
        alias = self.alias and {name: getattr(self.alias, name) for name in ("field", "spelling", "value", "source")}
        plan = [asdict(self.selection), msgspec.to_builtins(self.edit), alias, self.total, self.trial]
        return signing.dumps(
            [*plan, self.audited_through, self.tally.to_json(), self.tally.import_id], salt=_SALT, compress=True
        )

    @classmethod
    def of(cls, token: str) -> "Run":
        """Raises `signing.BadSignature`."""
        parts: list[Any] = signing.loads(token, salt=_SALT)
        selection, edit, alias, total, trial, audited_through, tally, import_id = parts
        plan = Selection(**selection), Edit(**edit), alias and Alias(**alias), total, tuple(trial)
        return cls(*plan, audited_through, replace(Tally.of(tally), import_id=import_id))
