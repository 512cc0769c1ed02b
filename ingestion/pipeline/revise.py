"""Decides what a sound record means for its trade: a new revision, nothing, or a conflict."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from bunkerflow.contract.events import content_digest
from bunkerflow.contract.problems import Problem, quote
from ingestion.pipeline.records import Candidate, Outcome
from ingestion.values import codes, versions
from ingestion.values.text import spelling_key
from ingestion.values.versions import Version

CANCELLED = content_digest(None)


class Place(NamedTuple):
    """Where a revision's event is to be found."""

    revision: int
    batch_id: int
    position: int


class Trade(msgspec.Struct, gc=False):
    """What must be known of a trade's past to judge its next record."""

    revision: int
    digest: bytes
    version: Version | None
    arrived_at: datetime
    all_digests: set[bytes]
    last_live: Place | None = None
    """Its latest revision with a payload, if that was stored before this batch."""
    parties: tuple[str | None, str | None] | None = None
    """The ship and the counterparty of its latest revision with a payload. Known only where they may decide."""
    plain_digest: bytes | None = None
    """The digest of its current revision without the fields of documents. Known only where it may decide."""
    overruled: frozenset[bytes] = frozenset()
    """The source's content against which its current revision, an operator's, stands."""
    is_corrected: bool = False
    undone: frozenset[bytes] = frozenset()
    """If its current revision is an undo, the content that no longer counts among `all_digests`."""

    @property
    def is_void(self) -> bool:
        """Whether every revision has been undone. Its next record is then judged as a new trade's."""
        return not self.all_digests


def judge(trade: Trade | None, change: Candidate, *, holds_changes: bool, is_pulled: bool) -> Outcome | Problem:
    """A `Problem` is a conflict, which only a person can decide."""
    replay = change.record.replay
    if (trade and change.digest == trade.digest) or (trade is None and change.record.hold):
        return Outcome.DUPLICATE
    if change.repeats_id and not (replay and replay.overrules_conflict):
        return _REPEATED_ID
    if trade is None or trade.is_void:
        return Outcome.ACCEPTED if change.is_live else Outcome.CANCELLED

    order = versions.compare(change.version, trade.version)
    if order == -1 or (replay and is_older(change.version, replay.arrived_at, trade)):
        return Outcome.STALE
    if replay and replay.objection:
        return replay.objection
    if not (replay and replay.overrules_conflict):
        if change.record.hold:
            return Problem("", codes.CHANGE_HELD, change.record.hold)
        conflict = _CHANGE_HELD if holds_changes else _conflict(trade, change, order, is_pulled)
        if conflict:
            return conflict
    return Outcome.AMENDED if change.is_live else Outcome.CANCELLED


def is_older(version: Version | None, arrived_at: datetime, trade: Trade) -> bool:
    """Whether a record is older than the trade's current revision: by version, or else by its arrival."""
    order = versions.compare(version, trade.version)
    return order < 0 if order else arrived_at < trade.arrived_at


def _conflict(trade: Trade, change: Candidate, order: int | None, is_pulled: bool) -> Problem | None:
    if order == 1:
        return None
    if order == 0:
        return _version_conflict(trade, "has the same version, with other content")
    if trade.version is not None and change.is_live:
        return _version_conflict(trade, "has none" if change.version is None else "has one of another kind")
    # A pull shows what the source holds now. On any other channel an old message may arrive late.
    if change.digest in trade.all_digests and not is_pulled:
        return _POSSIBLE_REPLAY
    return _different_trade(trade, change)


def _different_trade(trade: Trade, change: Candidate) -> Problem | None:
    if not (trade.parties and change.is_live):
        return None
    ship, counterparty = trade.parties
    new_ship, new_party = change.value("vessel_imo"), change.value("counterparty")
    if not (ship and counterparty and new_ship and new_party):  # a document may lack either
        return None
    if new_ship == ship or spelling_key(new_party) == spelling_key(counterparty):
        return None
    message = (
        f"This id is that of a trade for IMO {ship} with {quote(counterparty)}, and this record has another ship and "
        "another counterparty. If the id was used again, give it one of its own. Replay it to replace that trade."
    )
    return Problem("sourceRecordId", codes.DIFFERENT_TRADE, message)


def _version_conflict(trade: Trade, difference: str) -> Problem:
    message = f"The trade is at source version {versions.to_text(trade.version)}, and this record {difference}."
    return Problem("sourceVersion", codes.VERSION_CONFLICT, message)


_CHANGE_HELD = Problem(
    "",
    codes.CHANGE_HELD,
    'This changes the trade, and its source has on_change = "hold". Replay it to apply it.',
)
_POSSIBLE_REPLAY = Problem(
    "",
    codes.POSSIBLE_REPLAY,
    "This is the content of an earlier revision: a late retry, or a true change back. "
    "Replay it to apply it, or have the source send a sourceVersion.",
)
_REPEATED_ID = Problem(
    "sourceRecordId",
    codes.REPEATED_ID,
    "An earlier record of the same file or pull has this id, with other content. "
    "If it is a second line of the deal, add the line number to the source's id setting.",
)
