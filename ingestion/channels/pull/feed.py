"""One reading of a source, as batches of raw records. It stores nothing."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from ingestion import config
from ingestion.channels.pull import paging, positions
from ingestion.channels.pull.cursor import Cursor
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http.client import Client
from ingestion.config.pull import Pull
from ingestion.pipeline.parsing import raw_record
from ingestion.pipeline.records import RawRecord
from ingestion.values.unused.remarks import wrapper_remarks

BATCH_SIZE = 2000


class Portion(NamedTuple):
    """A batch from one page. It may be empty."""

    records: list[RawRecord]
    visit: paging.Visit
    is_last: bool


def settings_of(name: str) -> Pull:
    current = config.current()
    if settings := current.source(name).pull:
        return settings
    pulled = ", ".join(other for other, source in current.sources.items() if source.pull) or "none"
    raise PullError(f"The configuration has no [sources.{name}.pull]. Pulled sources: {pulled}.")


class Feed:
    def __init__(self, name: str, backfill_from: str | None = None) -> None:
        """Raises `PullError` for a source that is not pulled, or a start that cannot be used."""
        source, settings = config.current().source(name), settings_of(name)
        self.name, self.settings = name, settings
        self._url, self.since = str(settings.url), ""
        self.cursor: Cursor | None = None
        """None in a backfill too, which may start anywhere and so says nothing of the rows before it."""

        if settings.since:
            cursor = Cursor(name, source, settings, settings.since)
            if start := cursor.start(backfill_from):
                self._url, self.since = cursor.url_from(start), positions.written(start, source.timezone)
            if backfill_from is None:
                self.cursor = cursor
        elif backfill_from is not None:
            raise PullError(f"--since needs a since setting in [sources.{name}.pull]. Without one, a pull reads all.")

    @property
    def tells_missing_rows(self) -> bool:
        return self.settings.since is None and self.settings.missing_rows != "ignore"

    def portions(self, origin: str, *, looks_twice: bool) -> Iterator[Portion]:
        """Yields the source's records in batches.

        Unless it raises `PullError`, it ends with a portion that `is_last`.
        """
        # Without `since` every run reads everything, so the next one finds whatever this one missed.
        looks_twice = looks_twice and self.settings.since is not None
        with closing(Client(self.settings)) as client:
            for visit in paging.walk(client, self.settings, self._url, looks_twice=looks_twice):
                documents = visit.records
                if self.cursor:
                    self.cursor.note_clock(visit.page.reply.time_in("Date"))
                wrapper = visit.page.wrapper
                remarks = wrapper_remarks(wrapper if isinstance(wrapper, dict) else {"body": wrapper})
                for start in range(0, len(documents) or 1, BATCH_SIZE):
                    end = start + BATCH_SIZE
                    records = [
                        raw_record(self.name, document, f"{origin}page {visit.number}, record {place}")
                        for place, document in enumerate(documents[start:end], start + 1)
                    ]
                    for record in records if remarks else ():
                        record.fields = record.fields and record.fields | remarks
                    yield Portion(records, visit, visit.is_last and end >= len(documents))
