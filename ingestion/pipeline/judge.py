"""One batch's view of the trades that it touches, and of what it does to them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import compress, count, repeat
from operator import lt
from typing import Any, NamedTuple

import msgspec
from django.db.models import QuerySet

from bunkerflow.contract.events import Channel
from bunkerflow.contract.problems import Problem
from bunkerflow.database import prepared
from ingestion.config import Config
from ingestion.models import Revision
from ingestion.pipeline import arrivals, declared, interventions, receipts, rejections, revise, stored
from ingestion.pipeline.batches import Candidates
from ingestion.pipeline.discards import Discards
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.records import Candidate, Outcome, Result, TradeKey
from ingestion.pipeline.results import Results
from ingestion.pipeline.revise import Trade
from ingestion.values import codes, versions
from ingestion.values.versions import Version

_SUPERSEDED = Problem("", "superseded", "A later record has changed the trade since, and stands.")
_READ_DIFFERENTLY = Problem(
    "",
    "read_differently",
    "This row was read another way when the file was first imported, and that stands. To change it, reread the file.",
)
_AS_BEFORE = Problem(
    "",
    "read_differently",
    "This record was stored before its source declared document, and that stands. It lacks what a document needs.",
)
_MENDED = Problem("", "mended", "An operator has mended this record, and the correction stands.")
_OVERRULED = Problem("", "mended", "An operator has corrected this trade or undone this record, and that stands.")


class NewRevision(NamedTuple):
    number: int
    version: Version | None
    arrived_at: datetime


class Judge:
    """Reads the past in a fixed number of queries, then judges records in memory.

    The trades must stay locked from its construction until what it has gathered is stored. A dry run stores
    nothing, and passes the trades as its earlier batches left them in `unstored`.
    """

    def __init__(
        self,
        batch: Candidates,
        channel: Channel,
        config: Config,
        rulebook: Callable[[], Rulebook],
        reread: bool,
        unstored: Mapping[TradeKey, Trade] | None = None,
    ) -> None:
        self._is_pulled = channel is Channel.BATCH
        self._holding = {name for name, source in config.sources.items() if source.on_change == "hold"}
        self._batch, sources, ids = batch, set(batch.records.sources), Counter(batch.record_ids)
        past = _revisions(sources, ids)
        self.earlier_batches = {revision[-1] for revision in past}
        self.discards = Discards(batch, sources)
        self.lettered = rejections.named_in_letters(sources, ids)
        """The ids that had a dead letter before this batch."""
        self.receipted = receipts.rows_with_one(batch.records)

        odd = {*self.receipted, *batch.problems, *batch.cancellations, *batch.repeats}
        odd.update(row for row, each in batch.records.singles.items() if each.replay or each.ruling or each.hold)
        known = {revision[1] for revision in past} | {record_id for _, record_id in unstored or ()} | self.lettered
        known.update(compress(ids, map(lt, repeat(1), ids.values())))
        rows = sorted(odd.union(compress(count(), map(known.__contains__, batch.record_ids))))
        self._repeated: set[int] = set()
        if self.discards:
            rows = list(range(len(batch)))
        elif unstored is None:
            storied = self.lettered.union(map(batch.record_ids.__getitem__, odd))
            constant, self._repeated = _constant_trades(batch, rows, past, storied)
            rows = [row for row in rows if batch.record_ids[row] not in constant]
            past = [revision for revision in past if revision[1] not in constant]
        self.trades = _trades(past) | dict(unstored or {})
        self._doubtful = list(batch.picked(rows))
        """The candidates that may be anything but the first word on a new trade, or the same again."""

        _load_parties(self.trades, self._doubtful)
        self._plain_digests = _plain_digests(self.trades, self._doubtful, config, rulebook)
        lettered = (each for each in self._doubtful if each.record_id in self.lettered)
        self._repairs = rejections.Repairs({each.key for each in lettered if each.problems or each.key in self.trades})
        self._trusts_receipts = not reread

        self.is_rereading = False
        self.new_revisions: dict[int, NewRevision] = {}
        """By row, those that were judged one by one."""
        self.revised: dict[TradeKey, Trade] = {}
        self.confirmed: dict[TradeKey, datetime] = {}
        """When each trade last came again, unchanged and live."""
        self.agreed: set[tuple[str, str, int]] = set()
        """The operators' revisions whose content the source has now sent itself."""
        self.restated: dict[TradeKey, tuple[int, Collection[int]]] = {}
        """The revisions that only add the fields of a document, each with the one before it."""
        self.raised_versions: dict[tuple[str, str, int], Version] = {}

    def enter_all(self, ticks: Sequence[int]) -> Results:
        """Judges the batch. Most of it is new trades and exact repeats, which need no judging."""
        judged = {each.row: self.enter(each, arrivals.time_of(ticks[each.row])) for each in self._doubtful}
        return Results(self._batch, judged, self._repeated)

    def enter(self, candidate: Candidate, arrived_at: datetime) -> Result:
        """Judges one record against its trade's past, and adds it to that."""
        record = candidate.record
        trade = self.trades.get((record.source, candidate.record_id))
        current = trade.revision if trade else 0
        has_receipt = candidate.row in self.receipted
        if trade and record.ruling:
            trade.version = record.ruling.version
            outcome = Outcome.AMENDED if candidate.is_live else Outcome.CANCELLED
            return Result(candidate, outcome, self._revise(trade, candidate, record.ruling.arrived_at or arrived_at))
        overruled = trade and self._as_overruled(trade, candidate, arrived_at)
        if known := overruled or (trade and self._as_stored_before(trade, candidate)):
            result = known
        elif not record.replay and self._repairs.cover(candidate, current):
            result = _repeat(candidate, trade, _MENDED)
        elif not record.replay and has_receipt and self._trusts_receipts and not _is_undone(trade, candidate):
            was_stored = trade and candidate.digest in trade.all_digests
            is_older = trade and versions.compare(candidate.version, trade.version) == -1
            result = _repeat(candidate, trade, _SUPERSEDED if was_stored or is_older else _READ_DIFFERENTLY)
        elif candidate.problems:
            return Result(candidate, Outcome.REJECTED, current, codes.summarize(candidate.problems), candidate.problems)
        else:
            result = self._judge(trade, candidate, arrived_at)
            if result.outcome is Outcome.REJECTED:
                return result
        self.is_rereading |= has_receipt
        return result

    def _as_overruled(self, trade: Trade, candidate: Candidate, arrived_at: datetime) -> Result | None:
        """Decides a record that says what its source said before an operator put the trade right."""
        record = candidate.record
        if not trade.overruled or versions.compare(candidate.version, trade.version) == -1:
            return None
        if candidate.digest == trade.digest:
            if not (record.replay or record.hold or candidate.row in self.receipted):
                trade.overruled = frozenset()
                self.agreed.add((*candidate.key, trade.revision))
            return None
        is_asked_for = record.replay and (record.replay.overrules_conflict or record.replay.patch)
        known_by = candidate.digest, interventions.raw_digest(record.raw), *self._plain_digests.get(candidate.row, ())
        if is_asked_for or trade.overruled.isdisjoint(known_by):
            return None
        if trade.is_corrected:
            self._raise_version(trade, candidate)
        if candidate.is_live:
            self.confirmed[candidate.key] = arrived_at
        return _repeat(candidate, trade, _OVERRULED)

    def _as_stored_before(self, trade: Trade, candidate: Candidate) -> Result | None:
        """Decides a document that says what its trade says, but for the fields that only documents have."""
        plain = self._plain_digests.get(candidate.row, set())
        was_stored = not plain.isdisjoint(trade.all_digests)
        if candidate.problems:
            is_excused = was_stored and trade.plain_digest in (None, trade.digest) and not candidate.record.replay
            return _repeat(candidate, trade, _AS_BEFORE) if is_excused else None
        if not plain or candidate.digest == trade.digest:
            return None
        if trade.digest not in plain:
            if trade.plain_digest not in plain:
                if was_stored:
                    trade.all_digests.add(candidate.digest)  # it is an earlier revision, read anew
                return None
            # Versions that differed only in these fields were once duplicates, and left the trade at the highest.
            is_due = was_stored and candidate.digest not in trade.all_digests
            if self._trusts_receipts and not (is_due and versions.compare(candidate.version, trade.version) == 0):
                return None
            if versions.compare(candidate.version, trade.version) == -1:
                return None
        if versions.compare(candidate.version, trade.version) != 1 and trade.version is not None:
            candidate = msgspec.structs.replace(candidate, version=trade.version)
        # It is no news of the trade, so it overtakes no letter and ends no repair.
        self.restated[candidate.key] = trade.revision + 1, [trade.revision]
        return Result(candidate, Outcome.AMENDED, self._revise(trade, candidate, trade.arrived_at))

    def _judge(self, trade: Trade | None, candidate: Candidate, arrived_at: datetime) -> Result:
        record, current = candidate.record, trade.revision if trade else 0
        holds_changes = record.source in self._holding
        verdict = revise.judge(trade, candidate, holds_changes=holds_changes, is_pulled=self._is_pulled)
        if isinstance(verdict, Problem):
            return Result(candidate, Outcome.REJECTED, current, verdict.code, [verdict])
        if verdict is Outcome.STALE:
            return Result(candidate, verdict, current, difference=_SUPERSEDED)
        if record.replay:
            arrived_at = record.replay.arrived_at
        if verdict is not Outcome.DUPLICATE:
            refusal = self.discards.refusal(candidate, arrived_at, current)
            return refusal or Result(candidate, verdict, self._revise(trade, candidate, arrived_at))
        if trade:
            self._raise_version(trade, candidate)
            if candidate.is_live:
                self.confirmed[candidate.key] = arrived_at
        return Result(candidate, verdict, current)

    def _revise(self, trade: Trade | None, change: Candidate, arrived_at: datetime) -> int:
        key = change.key
        if trade is None:
            trade = self.trades[key] = Trade(1, change.digest, change.version, arrived_at, {change.digest})
        else:
            trade.revision += 1
            trade.digest, trade.arrived_at = change.digest, arrived_at
            trade.all_digests.add(change.digest)
            trade.overruled = trade.undone = frozenset()
            if change.version is not None:
                trade.version = change.version
        trade.plain_digest = (
            declared.plain_digest(change) if change.is_live and change.row in self._plain_digests else None
        )
        if change.is_live:
            trade.last_live, trade.parties = None, (change.value("vessel_imo"), change.value("counterparty"))
        self.revised[key] = trade
        self.new_revisions[change.row] = NewRevision(trade.revision, trade.version, arrived_at)
        return trade.revision

    def _raise_version(self, trade: Trade, duplicate: Candidate) -> None:
        """Versions 1 and 3 may have the same content. Version 2 must then lose, even if it arrives last."""
        version = duplicate.version
        if version is not None and (trade.version is None or versions.compare(version, trade.version) == 1):
            trade.version = self.raised_versions[*duplicate.key, trade.revision] = version


def _is_undone(trade: Trade | None, candidate: Candidate) -> bool:
    """Whether an undo has taken away what a row's receipt vouches for, though another import made the receipt."""
    return trade is not None and (trade.is_void or candidate.digest in trade.undone)


def _repeat(candidate: Candidate, trade: Trade | None, difference: Problem) -> Result:
    """A record that was dealt with before, and is not judged again."""
    if trade and trade.digest == candidate.digest:
        return Result(candidate, Outcome.DUPLICATE, trade.revision)
    return Result(candidate, Outcome.DUPLICATE, trade.revision if trade else 0, difference=difference)


def _plain_digests(
    trades: Mapping[TradeKey, Trade], candidates: Sequence[Candidate], config: Config, rulebook: Callable[[], Rulebook]
) -> dict[int, set[bytes]]:
    """Only for the documents that differ from their trades, whose own plain digests it loads too."""
    sources = config.documents
    changes = [
        each
        for each in (candidates if sources else ())
        if each.record.source in sources and (trade := trades.get(each.key)) and each.digest != trade.digest
    ]
    if not changes:
        return {}
    changed = {each.key: trades[each.key] for each in changes}
    live = {
        key: trade.last_live for key, trade in changed.items() if trade.last_live and trade.digest != revise.CANCELLED
    }
    for key, digest in declared.stored_plain_digests(live).items():
        trades[key].plain_digest = digest
    return declared.plain_digests(changes, config, rulebook())


def _load_parties(trades: Mapping[TradeKey, Trade], candidates: Sequence[Candidate]) -> None:
    """Only for the trades that may be changed with no version to compare."""
    places = {
        each.key: trade.last_live
        for each in candidates
        if (trade := trades.get(each.key)) and trade.last_live and trade.version is None
        if each.is_live and each.digest != trade.digest
    }
    for key, (ship, counterparty) in stored.values(places, ["vessel_imo", "counterparty"]).items():
        trades[key].parties = ship, counterparty


def _constant_trades(
    batch: Candidates, rows: Iterable[int], past: Iterable[tuple[Any, ...]], left_out: set[str]
) -> tuple[set[str], set[int]]:
    """Finds the ids under which only one thing has ever been said, and the rows that say it again."""
    first = {revision[1]: (revision[0], bytes(revision[3]), revision[4]) for revision in past}
    varied = left_out | {id for id, times in Counter(revision[1] for revision in past).items() if times > 1}
    varied.update(revision[1] for revision in past if revision[2] > 1)
    again = []
    for row in rows:
        record_id = batch.record_ids[row]
        said = batch.records.sources[row], batch.digests[row], versions.to_text(batch.versions[row])
        if record_id not in first:
            first[record_id] = said
        elif first[record_id] == said:
            again.append(row)
        else:
            varied.add(record_id)
    return first.keys() - varied, {row for row in again if batch.record_ids[row] not in varied}


def _trades(rows: Iterable[tuple[Any, ...]]) -> dict[TradeKey, Trade]:
    """Sums up stored revisions by trade."""
    trades: dict[TradeKey, Trade] = {}
    by_number: dict[TradeKey, dict[int, bytes]] = {}
    oldest_first = sorted(rows, key=lambda row: row[2])
    for source, record_id, number, stored_digest, version, arrived_at, position, batch_id in oldest_first:
        digest, earlier = bytes(stored_digest), trades.get((source, record_id))
        digests = earlier.all_digests if earlier else set()
        digests.add(digest)
        if earlier:
            by_number.setdefault((source, record_id), {earlier.revision: earlier.digest})[number] = digest
        last_live = earlier.last_live if earlier else None
        if digest != revise.CANCELLED:
            last_live = revise.Place(number, batch_id, position)
        trades[source, record_id] = Trade(number, digest, versions.from_text(version), arrived_at, digests, last_live)
    interventions.apply(trades, by_number)
    return trades


@prepared.Query
def _revisions(sources: Collection[str], record_ids: Collection[str]) -> QuerySet[Any, Any]:
    revisions = Revision.objects.filter(source__among=sources, record_id__among=record_ids)
    return revisions.values_list(
        "source", "record_id", "number", "digest", "version", "arrived_at", "position", "batch_id"
    )
