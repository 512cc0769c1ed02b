"""Notices the trades that a source gave once and no longer has."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import content_digest
from bunkerflow.database import scratch
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from ingestion.channels.pull.feed import BATCH_SIZE, Feed
from ingestion.models import PulledRow, Revision
from ingestion.pipeline import rejections
from ingestion.pipeline.accept import candidates
from ingestion.pipeline.batches import Candidates
from ingestion.pipeline.records import Candidate, RawRecord

_HOLD = "The source no longer has this trade. Replay this letter to cancel the trade, or discard it to keep the trade."


class MissingRows:
    """One run's view of which ids its source has. Close it afterwards."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._now = feed, timezone.now()
        self._rows = PulledRow.objects.filter(source=feed.name)
        self._present = scratch.tables("CREATE TABLE present (id TEXT PRIMARY KEY) WITHOUT ROWID")
        self._has_nameless_row = False

    def note(self, batch: Candidates | Sequence[Candidate]) -> None:
        """Notes which rows are present. A rejected record is present too."""
        self._has_nameless_row |= not all(candidate.record_id for candidate in batch)
        self._present.executemany("INSERT OR IGNORE INTO present VALUES (?)", [[each] for each in _ids(batch)])

    def remember(self, batch: Sequence[Candidate]) -> None:
        """Stores that the source has these rows, and closes the letters of those that were missing."""
        source, ids = self._feed.name, _ids(batch)
        known = dict(self._rows.filter(record_id__among=ids).values_list("record_id", "missing_since"))
        PulledRow.objects.bulk_create(PulledRow(source=source, record_id=each) for each in ids - known.keys())
        if back := {record_id: since for record_id, since in known.items() if since}:
            self._rows.filter(record_id__among=list(back)).update(missing_since=None)
            prints = [
                dead_letters.fingerprint(rejections.KIND, source, each, _fields(each, back[each]), b"") for each in back
            ]
            held = DeadLetter.objects.filter(fingerprint__among=prints)
            dead_letters.close(held, DeadLetter.State.RESOLVED, "The source has the trade again.")

    def cancellations(self, origin: str, pages: int) -> Iterator[list[RawRecord]]:
        """Yields, in batches, one cancellation for each live trade that has newly gone.

        Call it once the whole source has been noted.

        A row can slip between two pages, so a source of several is read again before anything counts as gone.
        """
        if pages > 1 and any(self._gone()):
            for portion in self._feed.portions("", looks_twice=False):
                self.note(candidates(portion.records))
        # An empty reply is more often an outage than the truth, and a row without a readable id may be any trade's.
        is_sure = self._present.total_changes and not self._has_nameless_row
        hold = "" if is_sure and self._feed.settings.missing_rows == "cancel" else _HOLD
        for ids in filter(None, self._gone()):
            gone = {record_id: _fields(record_id, self._now) for record_id in ids}
            yield [
                RawRecord(self._feed.name, fields, jsontext.dumps(fields), f"{origin}missing {each}", each, hold=hold)
                for each, fields in gone.items()
            ]

    def note_reported(self, cancellations: Sequence[RawRecord]) -> None:
        """Notes that these rows are missing.

        Call it in their transaction. Each is then reported once, until its row has come back.
        """
        self._rows.filter(record_id__among=[each.record_id for each in cancellations]).update(missing_since=self._now)

    def close(self) -> None:
        self._present.close()

    def _gone(self) -> Iterator[list[str]]:
        expected = self._rows.filter(missing_since=None).order_by("record_id").values_list("record_id", flat=True)
        after = ""
        while ids := list(expected.filter(record_id__gt=after)[:BATCH_SIZE]):
            query, after = "SELECT 1 FROM present WHERE id = ?", ids[-1]
            yield self._live([each for each in ids if not self._present.execute(query, [each]).fetchone()])

    def _live(self, ids: Collection[str]) -> list[str]:
        revisions = Revision.objects.filter(source=self._feed.name, record_id__among=ids).order_by("number")
        current, cancelled = dict(revisions.values_list("record_id", "digest")), content_digest(None)
        return sorted(record_id for record_id, digest in current.items() if bytes(digest) != cancelled)


def _ids(batch: Iterable[Candidate]) -> set[str]:
    return {candidate.record_id for candidate in batch if candidate.record_id}


def _fields(record_id: str, missing_since: datetime) -> dict[str, Any]:
    """Makes the cancellation of a row that has gone.

    The time makes each absence a letter of its own, whatever was decided about an earlier one.
    """
    return {"sourceRecordId": record_id, "status": "cancelled", "missingSince": missing_since.isoformat()}
