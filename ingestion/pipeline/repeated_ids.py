"""Notices one id used for two records in the same file or pull run."""

import sqlite3
from collections.abc import Sequence
from itertools import compress, count
from operator import ne

import msgspec

from bunkerflow.database import scratch
from ingestion.pipeline.batches import Candidates

_MOST_IDS_IN_MEMORY = 200_000
_TABLE = "CREATE TABLE first (id TEXT PRIMARY KEY, digest BLOB) WITHOUT ROWID"


class RepeatedIds:
    """The first content seen under each id, for one source's run. Close it when the run ends.

    A long run spills to a temporary file, so that its memory stops growing.
    """

    def __init__(self) -> None:
        self._recent: dict[str, bytes] = {}
        self._spilled: sqlite3.Connection | None = None

    def flag(self, batch: Candidates) -> None:
        """Sets the batch's `repeats`. A record with a source version is none: its version says which of two stands."""
        ids, digests = batch.record_ids, batch.digests
        if self._spilled:
            self._recent |= _recall(self._spilled, ids)
        differing = compress(count(), map(ne, map(self._recent.setdefault, ids, digests), digests))
        batch.repeats = {row for row in differing if ids[row] and batch.versions[row] is None}
        if len(self._recent) > _MOST_IDS_IN_MEMORY:
            self._spilled = self._spilled or scratch.tables(_TABLE)
            self._spilled.executemany("INSERT OR IGNORE INTO first VALUES (?, ?)", sorted(self._recent.items()))
            self._recent.clear()

    def close(self) -> None:
        if self._spilled:
            self._spilled.close()


def _recall(spilled: sqlite3.Connection, record_ids: Sequence[str]) -> dict[str, bytes]:
    query = "SELECT id, digest FROM first WHERE id IN (SELECT value FROM json_each(?))"
    return dict(spilled.execute(query, [msgspec.json.encode(record_ids).decode()]))
