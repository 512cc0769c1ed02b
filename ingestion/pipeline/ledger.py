"""One batch's view of the trades that it touches, and of what it does to them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import msgspec

from bunkerflow.contract.events import Channel
from bunkerflow.contract.problems import Problem
from ingestion.config import Config
from ingestion.models import Revision
from ingestion.pipeline import codes, letters, receipts, revise, versions
from ingestion.pipeline.records import Candidate, Mark, Outcome, Result, TradeKey, Version
from ingestion.pipeline.revise import Trade


class NewRevision(msgspec.Struct, gc=False):
    candidate: Candidate
    number: int
    version: Version | None
    arrived_at: datetime


class Ledger:
    """Reads the past in a fixed number of queries, then judges records one at a time, in memory.

    The trades must stay locked from its construction until what it has gathered is stored. A dry run stores
    nothing, and passes the trades as its earlier batches left them in `unstored`.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        channel: Channel,
        config: Config,
        reread: bool,
        unstored: Mapping[TradeKey, Trade] | None = None,
    ) -> None:
        self._is_pulled = channel is Channel.BATCH
        self._holding = {name for name, source in config.sources.items() if source.on_change == "hold"}
        keys = {candidate.key for candidate in candidates if candidate.record_id}
        self.trades, self.earlier_batches = _load_trades(keys)
        self.trades.update(unstored or {})
        self._repairs = letters.Repairs({*self.trades, *(each.key for each in candidates if each.problems)})
        self._receipts = receipts.load(mark for each in candidates if (mark := each.record.mark))
        self._trusts_receipts = not reread

        self.is_rereading = False
        self.new_revisions: list[NewRevision] = []
        self.revised: dict[TradeKey, Trade] = {}
        self.raised_versions: dict[tuple[str, str, int], Version] = {}
        self.new_receipts: list[Mark] = []

    def enter(self, candidate: Candidate, arrived_at: datetime) -> Result:
        record = candidate.record
        trade = self.trades.get((record.source, candidate.record_id))
        current = trade.revision if trade else 0
        has_receipt = bool(self._receipts) and record.mark in self._receipts
        if not record.replay and ((has_receipt and self._trusts_receipts) or self._repairs.cover(candidate, current)):
            result = Result(candidate, Outcome.DUPLICATE, current)
        elif candidate.problems:
            return Result(candidate, Outcome.REJECTED, current, codes.summarize(candidate.problems), candidate.problems)
        else:
            holds_changes = record.source in self._holding
            verdict = revise.judge(trade, candidate, holds_changes=holds_changes, is_pulled=self._is_pulled)
            if isinstance(verdict, Problem):
                return Result(candidate, Outcome.REJECTED, current, verdict.code, [verdict])
            if trade and verdict is Outcome.DUPLICATE:
                self._raise_version(trade, candidate)
            elif verdict not in (Outcome.DUPLICATE, Outcome.STALE):
                current = self._revise(trade, candidate, record.replay.arrived_at if record.replay else arrived_at)
            result = Result(candidate, verdict, current)
        if has_receipt:
            self.is_rereading = True
        elif record.mark:
            self.new_receipts.append(record.mark)
        return result

    def _revise(self, trade: Trade | None, change: Candidate, arrived_at: datetime) -> int:
        key = change.key
        if trade is None:
            trade = self.trades[key] = Trade(1, change.digest, change.version, arrived_at, {change.digest})
        else:
            trade.revision += 1
            trade.digest, trade.arrived_at = change.digest, arrived_at
            trade.all_digests.add(change.digest)
            if change.version is not None:
                trade.version = change.version
        self.revised[key] = trade
        self.new_revisions.append(NewRevision(change, trade.revision, trade.version, arrived_at))
        return trade.revision

    def _raise_version(self, trade: Trade, duplicate: Candidate) -> None:
        """Versions 1 and 3 may have the same content. Version 2 must then lose, even if it arrives last."""
        version = duplicate.version
        if version is not None and (trade.version is None or versions.compare(version, trade.version) == 1):
            trade.version = self.raised_versions[*duplicate.key, trade.revision] = version


def _load_trades(keys: Collection[TradeKey]) -> tuple[dict[TradeKey, Trade], set[int]]:
    """The trades that exist, and the batches that made their revisions."""
    rows = Revision.objects.filter(
        source__in={source for source, _ in keys}, record_id__among={record_id for _, record_id in keys}
    ).values_list("source", "record_id", "number", "digest", "version", "arrived_at", "batch_id")
    trades: dict[TradeKey, Trade] = {}
    for source, record_id, number, stored_digest, version, arrived_at, _ in sorted(rows, key=lambda row: row[2]):
        digest, earlier = bytes(stored_digest), trades.get((source, record_id))
        digests = earlier.all_digests if earlier else set()
        digests.add(digest)
        trades[source, record_id] = Trade(number, digest, versions.from_text(version), arrived_at, digests)
    return trades, {row[-1] for row in rows}
