"""How operators' revisions bear on a trade's past.

An undo takes revisions out of the past by which records are judged, though never out of history. A correction
overrules the content that the source last sent, for as long as it is the trade's current revision.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db.models import QuerySet

from bunkerflow.database import prepared, sql
from ingestion.models import Intervention
from ingestion.pipeline.records import TradeKey
from ingestion.pipeline.revise import CANCELLED, Trade

_DIGEST_BYTES = len(CANCELLED)


class Mark(NamedTuple):
    """An `Intervention`, as it was stored."""

    restores: int | None
    overrules: frozenset[bytes]


def raw_digest(raw: bytes) -> bytes:
    return blake2b(raw, digest_size=_DIGEST_BYTES).digest()


def of(trades: Collection[TradeKey]) -> dict[TradeKey, dict[int, Mark]]:
    """Gives, by revision, the marks of those trades that have any."""
    marks: dict[TradeKey, dict[int, Mark]] = defaultdict(dict)
    rows = _stored({source for source, _ in trades}, {record_id for _, record_id in trades}) if trades else ()
    for source, record_id, revision, restores, joined in rows:
        digests = (bytes(joined[at : at + _DIGEST_BYTES]) for at in range(0, len(joined), _DIGEST_BYTES))
        if (source, record_id) in trades:
            marks[source, record_id][revision] = Mark(restores, frozenset(digests))
    return dict(marks)


def standing(revision: int, marks: Mapping[int, Mark]) -> Iterator[int]:
    """Yields the revisions up to this one, latest first, that are neither an undo nor undone."""
    while revision:
        if (mark := marks.get(revision)) and mark.restores is not None:
            revision = mark.restores
        else:
            yield revision
            revision -= 1


def apply(trades: Mapping[TradeKey, Trade], digests: Mapping[TradeKey, Mapping[int, bytes]]) -> None:
    """Adds to the trades what operators have done. `digests` has those of each trade with several revisions."""
    for key, marks in of(digests).items():
        trade, every = trades[key], trades[key].all_digests
        trade.all_digests = {digests[key][n] for n in standing(trade.revision, marks) if n in digests[key]}
        if current := marks.get(trade.revision):
            trade.overruled, trade.is_corrected = current.overrules, current.restores is None
            trade.undone = frozenset(every - trade.all_digests if current.restores is not None else ())
            if trade.undone and trade.digest == CANCELLED:
                trade.last_live = None


def lapse(revisions: Collection[tuple[str, str, int]]) -> None:
    """Ends the corrections with which their sources now agree, so that a later change back is news."""
    sql.update(Intervention, ["overrules"], ["source", "record_id", "revision"], [(b"", *each) for each in revisions])


@prepared.Query
def _stored(sources: Collection[str], record_ids: Collection[str]) -> QuerySet[Any, Any]:
    marks = Intervention.objects.filter(source__among=sources, record_id__among=record_ids)
    return marks.values_list("source", "record_id", "revision", "restores", "overrules")
