"""Notices rows that change places while their source is being read page by page."""

from bunkerflow.database import scratch
from ingestion.channels.pull.paging import Visit
from ingestion.pipeline.records import Candidate


class Movement:
    """The page on which one run first met each row, in a temporary file so that memory stays level."""

    def __init__(self) -> None:
        self._has_page_changed = self._has_row_returned = False
        self._pages_read_once: set[int] = set()
        self._met = scratch.tables("CREATE TABLE met (row PRIMARY KEY, page INTEGER) WITHOUT ROWID")

    @property
    def is_noticed(self) -> bool:
        """Whether rows have moved.

        A row on two pages may only be two entries of a change log, so it counts where no second look can tell.
        """
        return self._has_page_changed or (self._has_row_returned and len(self._pages_read_once) > 1)

    def to_store(self, batch: list[Candidate], visit: Visit) -> list[Candidate]:
        """Returns all of a page, but of a second look only the rows that have slid into it unread."""
        new = [candidate for candidate in batch if self._is_new(candidate, visit.number)]
        if not visit.is_second_look:
            self._pages_read_once.add(visit.number)
            return batch
        self._pages_read_once.discard(visit.number)
        self._has_page_changed |= visit.has_changed
        return new

    def close(self) -> None:
        self._met.close()

    def _is_new(self, candidate: Candidate, page: int) -> bool:
        row = candidate.record_id or candidate.digest
        if self._met.execute("INSERT OR IGNORE INTO met VALUES (?, ?)", [row, page]).rowcount:
            return True
        self._has_row_returned |= self._met.execute("SELECT page FROM met WHERE row = ?", [row]).fetchone() != (page,)
        return False
