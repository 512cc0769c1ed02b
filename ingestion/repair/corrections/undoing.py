"""Undoes an import. Each step commits whole and goes by what is stored, so a run can be cut short and repeated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from bunkerflow.audit import trail
from bunkerflow.audit.models import AuditEntry
from bunkerflow.database import portions
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Batch, Import, ImportedLetter, Receipt, Revision
from ingestion.pipeline.records import TradeKey
from ingestion.pipeline.rejections import WITHDRAWN
from ingestion.repair import edits, replaying
from ingestion.repair.attempts import change_of
from ingestion.repair.corrections import pasts, revising
from ingestion.repair.corrections.pasts import Past
from ingestion.repair.corrections.revising import Change

State = DeadLetter.State

MOST_LISTED = 10_000
_TRADES_PER_STEP = 2000
_LETTERS_PER_STEP = 500
_CHANGED = "It has changed since."
_MENDED = "An operator has mended its record since."
_UNREADABLE = "Its earlier event cannot be read. Run `bunkerflow reconcile --repair`, and undo again."


@dataclass
class Undone:
    cancelled: int = 0
    restored: int = 0
    discarded: int = 0
    reopened: int = 0
    left_alone_count: int = 0
    left_alone: list[dict[str, Any]] = field(default_factory=list)

    def __str__(self) -> str:
        letters = f"{self.reopened:,} reopened" if self.reopened else f"{self.discarded:,} discarded"
        trades = f"{self.cancelled:,} cancelled, {self.restored:,} restored, {self.left_alone_count:,} left alone"
        return f"{trades}. Dead letters: {letters}."

    def leave(self, past: Past, reason: str) -> None:
        self.left_alone_count += 1
        if self.left_alone_count <= MOST_LISTED:
            source, record_id = past.key
            named = {"sourceSystem": source, "sourceRecordId": record_id, "revision": past.current.number}
            self.left_alone.append(named | {"reason": reason})

    @property
    def counts(self) -> dict[str, int]:
        return {
            "cancelled": self.cancelled,
            "restored": self.restored,
            "lettersDiscarded": self.discarded,
            "lettersReopened": self.reopened,
            "leftAloneCount": self.left_alone_count,
        }

    def to_json(self) -> dict[str, Any]:
        return {**self.counts, "leftAlone": self.left_alone}


def undo(run: Import, *, by: str, reason: str, dry_run: bool = False) -> Undone:
    """Cancels the trades that the import made, restores those that it changed, and takes back its letters."""
    return _Undo(run, by, reason, dry_run).carry_out()


class _Undo:
    def __init__(self, run: Import, by: str, reason: str, dry_run: bool) -> None:
        self._run, self._by, self._reason, self._dry_run = run, by, reason, dry_run
        self._batches = set(Batch.objects.filter(import_id=run.pk).values_list("id", flat=True))
        self._undone = Undone()

    def carry_out(self) -> Undone:
        for batch_id, trades in self._steps():
            with transaction.atomic():
                self._undo_trades(batch_id, pasts.read(trades, lock=not self._dry_run))
        links = ImportedLetter.objects.filter(import_id=self._run.pk)
        for ids in portions.all_ids(links, rows=_LETTERS_PER_STEP):
            with transaction.atomic():
                self._undo_letters(links.filter(id__among=ids))
        if not self._dry_run:
            self._finish()
        return self._undone

    @cached_property
    def _act(self) -> AuditEntry:
        """Commits with the first change, so that an undo which is killed is on record too."""
        return trail.record(self._by, "begin undo", str(self._run), reason=self._reason)

    def _steps(self) -> Iterator[tuple[int, list[TradeKey]]]:
        for batch_id in sorted(self._batches):
            revisions = Revision.objects.filter(batch_id=batch_id).order_by("position")
            trades = list(dict.fromkeys(revisions.values_list("source", "record_id")))
            for start in range(0, len(trades), _TRADES_PER_STEP):
                yield batch_id, trades[start : start + _TRADES_PER_STEP]

    def _undo_trades(self, batch_id: int, trades: Sequence[Past]) -> None:
        planned = [change for past in trades if (change := self._plan(batch_id, past))]
        earlier = {each.past.key: entry for each in planned if (entry := each.past.revisions.get(each.restores or 0))}
        payloads, changes = pasts.payloads(earlier.items()), []
        for change in planned:
            key = change.past.key
            if key in earlier and earlier[key].is_live and key not in payloads:
                self._undone.leave(change.past, _UNREADABLE)
                continue
            changes.append(change._replace(payload=payloads.get(key)))
            if key in payloads:
                self._undone.restored += 1
            else:
                self._undone.cancelled += 1
        if changes and not self._dry_run:
            revising.store(changes, self._act)

    def _plan(self, batch_id: int, past: Past) -> Change | None:
        """Decides a trade once, with the last of the import's batches that still counts for it."""
        standing = past.standing
        own = [each for each in standing if each.batch_id in self._batches]
        if not own or own[0].batch_id != batch_id:
            return None
        lifted = list(takewhile(lambda each: each in own or past.is_restatement(each), standing))
        while lifted and lifted[-1] not in own:
            lifted.pop()
        if not lifted:
            self._undone.leave(past, _CHANGED)
            return None
        restores = lifted[-1].number - 1
        # A file comes again only if someone sends it. The next pull would bring a run's rows back unasked.
        pulled = {each.digest for each in lifted if self._run.kind == Import.Kind.PULL}
        return Change(past, None, past.overruled_at(restores) | pulled, restores)

    def _undo_letters(self, links: QuerySet[ImportedLetter]) -> None:
        letters = DeadLetter.objects.filter(fingerprint__in=links.values("fingerprint")).defer("raw", "fields_json")
        if self._run.kind == Import.Kind.REPAIR:
            done = self._reopen(letters)
        else:
            done = self._discard(letters)
            mended = letters.filter(state=State.RESOLVED).exclude(closed_by="").values_list("source", "record_id")
            for past in pasts.read(sorted(set(mended)), lock=False):
                if past.current.is_live and not any(each.batch_id in self._batches for each in past.revisions.values()):
                    self._undone.leave(past, _MENDED)
        if not self._dry_run:  # whatever becomes of these letters from now on is not this import's doing
            links.filter(fingerprint__among=[letter.fingerprint for letter in done]).delete()

    def _discard(self, chosen: QuerySet[DeadLetter]) -> list[DeadLetter]:
        letters = self._in_state(chosen, State.OPEN)
        self._undone.discarded += len(letters)
        if letters and not self._dry_run:
            opening = WITHDRAWN if self._run.kind == Import.Kind.FILE else "Its pull run was undone: "
            after = {"state": State.DISCARDED.value, "resolution": opening + self._reason}
            self._record("discard", letters, after)
            edits.forget(letter.pk for letter in letters)
            dead_letters.close(_rows_of(letters), State.DISCARDED, after["resolution"], self._by)
        return letters

    def _reopen(self, chosen: QuerySet[DeadLetter]) -> list[DeadLetter]:
        """Opens the letters again, but for those whose trades still rest on the repair."""
        resolved = self._in_state(chosen, State.RESOLVED)
        trades = pasts.read({(letter.source, letter.record_id) for letter in resolved}, lock=False)
        kept = {past.key for past in trades if self._is_built_upon(past)}
        letters = [letter for letter in resolved if (letter.source, letter.record_id) not in kept]
        self._undone.reopened += len(letters)
        if letters and not self._dry_run:
            self._record("reopen", letters, {"state": State.OPEN.value})
            opened = {"closed_at": None, "closed_by": "", "resolution": "", "repaired_revision": None}
            _rows_of(letters).update(state=State.OPEN, **opened)
        return letters

    def _is_built_upon(self, past: Past) -> bool:
        are_own = [each.batch_id in self._batches for each in past.standing]
        return any(are_own) and not are_own[0]

    def _in_state(self, letters: QuerySet[DeadLetter], state: str) -> list[DeadLetter]:
        return list(letters.filter(state=state)) if self._dry_run else replaying.lock(letters, state=state)

    def _record(self, action: str, letters: Sequence[DeadLetter], after: dict[str, str]) -> None:
        changes = [change_of(letter, after) for letter in letters]
        trail.record_many(self._by, action, changes, reason=self._act.reason)

    def _finish(self) -> None:
        with transaction.atomic():
            run = Import.objects.select_for_update().get(pk=self._run.pk)
            Receipt.objects.filter(import_id=run.pk).delete()
            if run.undone_at and "_act" not in vars(self):  # a repeat, which changed nothing
                return
            trail.record(self._by, "undo", str(run), after=self._undone.counts, reason=self._reason)
            if set(Batch.objects.filter(import_id=run.pk).values_list("id", flat=True)) <= self._batches:
                Import.objects.filter(pk=run.pk).update(undone_at=timezone.now(), undone_by=self._by)


def _rows_of(letters: Sequence[DeadLetter]) -> QuerySet[DeadLetter]:
    return DeadLetter.objects.filter(id__among=[letter.pk for letter in letters])
