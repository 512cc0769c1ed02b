"""Notices one id used for two records in the same file or pull run."""

from collections.abc import Sequence

import msgspec

from bunkerflow.database import scratch
from ingestion.pipeline.records import Candidate


class Sightings:
    """The first content seen under each id, for one source's run. Close it when the run ends.

    It spills to a temporary file, so a run's memory does not grow with its length.
    """

    def __init__(self) -> None:
        self._first = scratch.tables("CREATE TABLE first (id TEXT PRIMARY KEY, digest BLOB) WITHOUT ROWID")

    def flag_repeats(self, candidates: Sequence[Candidate]) -> None:
        """A record with a source version is never flagged: its version says which of the two stands."""
        named = [candidate for candidate in candidates if candidate.record_id]
        ids = msgspec.json.encode([candidate.record_id for candidate in named]).decode()
        earlier = dict(
            self._first.execute("SELECT id, digest FROM first WHERE id IN (SELECT value FROM json_each(?))", [ids])
        )
        new: dict[str, bytes] = {}
        for candidate in named:
            first = earlier.get(candidate.record_id) or new.setdefault(candidate.record_id, candidate.digest)
            candidate.repeats_id = first != candidate.digest and candidate.version is None
        self._first.executemany("INSERT INTO first VALUES (?, ?)", new.items())

    def close(self) -> None:
        self._first.close()
