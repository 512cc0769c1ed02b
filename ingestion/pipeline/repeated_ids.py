"""Notices one id used for two records in the same file or pull run."""

from collections.abc import Sequence

import msgspec

from bunkerflow.database import scratch
from ingestion.pipeline.records import Candidate

_MOST_IDS_IN_MEMORY = 200_000


class RepeatedIds:
    """The first content seen under each id, for one source's run. Close it when the run ends.

    A long run spills to a temporary file, so that its memory stops growing.
    """

    def __init__(self) -> None:
        self._recent: dict[str, bytes] = {}
        self._spilled = scratch.tables("CREATE TABLE first (id TEXT PRIMARY KEY, digest BLOB) WITHOUT ROWID")

    def flag_repeats(self, candidates: Sequence[Candidate]) -> None:
        """A record with a source version is never flagged: its version says which of the two stands."""
        named = [candidate for candidate in candidates if candidate.record_id]
        earlier = self._recall(named) if self._spilled.total_changes else {}
        for candidate in named:
            first = earlier.get(candidate.record_id) or self._recent.setdefault(candidate.record_id, candidate.digest)
            candidate.repeats_id = first != candidate.digest and candidate.version is None
        if len(self._recent) > _MOST_IDS_IN_MEMORY:
            self._spilled.executemany("INSERT INTO first VALUES (?, ?)", self._recent.items())
            self._recent.clear()

    def close(self) -> None:
        self._spilled.close()

    def _recall(self, candidates: Sequence[Candidate]) -> dict[str, bytes]:
        ids = msgspec.json.encode([candidate.record_id for candidate in candidates]).decode()
        query = "SELECT id, digest FROM first WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._spilled.execute(query, [ids]))
