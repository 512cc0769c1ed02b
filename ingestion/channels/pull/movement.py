"""Notices rows that change places while their source is being read page by page."""

import sqlite3

from ingestion.channels.pull.feed import Portion
from ingestion.pipeline.records import Candidate


class Movement:
    """The page on which one run first met each row, in a temporary file so that memory stays level."""

    def __init__(self) -> None:
        self.is_noticed = False
        self._met = sqlite3.connect("")
        self._met.execute("PRAGMA journal_mode=OFF")
        self._met.execute("CREATE TABLE met (row PRIMARY KEY, page INTEGER) WITHOUT ROWID")

    def to_store(self, batch: list[Candidate], portion: Portion) -> list[Candidate]:
        """All of a page, but of a second look only the rows that have slid into it unread."""
        new = [candidate for candidate in batch if self._is_new(candidate, portion.page)]
        if not portion.is_second_look:
            return batch
        self.is_noticed |= bool(batch)
        return new

    def close(self) -> None:
        self._met.close()

    def _is_new(self, candidate: Candidate, page: int) -> bool:
        row = candidate.record_id or candidate.digest
        if self._met.execute("INSERT OR IGNORE INTO met VALUES (?, ?)", [row, page]).rowcount:
            return True
        self.is_noticed |= self._met.execute("SELECT page FROM met WHERE row = ?", [row]).fetchone() != (page,)
        return False
