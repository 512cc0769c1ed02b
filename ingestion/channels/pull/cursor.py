"""Where a run starts, and how far it may say that the source has been read.

The cursor moves only when a run has read to the end, since nothing promises that rows come in order.
"""

from collections.abc import Iterable
from datetime import datetime
from hashlib import blake2b

from django.utils import timezone

from ingestion.channels.pull import positions, urls
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.positions import Notation, Position
from ingestion.config.pull import Pull, Since
from ingestion.config.source import Source
from ingestion.models import PullCursor
from ingestion.pipeline import versions
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.names import FieldMap
from ingestion.pipeline.records import RawRecord

_VERSION = "sourceVersion"
_ROWS_MOVED = "Rows may have moved between pages during the run, so the next run reads this stretch again."


class Cursor:
    """One run's view of it. Only the holder of the source's lease may `advance` it."""

    def __init__(self, name: str, source: Source, pull: Pull, since: Since) -> None:
        self._source, self._url, self._since = source, str(pull.url), since
        self._fields = FieldMap({_VERSION: since.field}, ()) if since.field else source.field_map
        asked = [self._url, pull.records, since.field, since.param, since.template, source.timezone.key]
        key = {"source": name, "feed": blake2b(repr(asked).encode(), digest_size=16).hexdigest()}
        self._stored = PullCursor.objects.filter(**key).first() or PullCursor(**key)
        self._began_at = timezone.now()
        self._highest: dict[type, Position] = {}
        self._is_ascending = True
        self._unreadable, self._last_problem = 0, ""

    def start(self, typed: str | None) -> Position | None:
        """None asks for everything."""
        saved = self._position(self._stored.value)
        if typed is None:
            return saved and positions.looking_back(saved, self._since, self._source.timezone)
        try:
            start = positions.typed(typed, self._source.dialect, saved and saved.notation)
        except BadValue as error:
            raise PullError(f"--since cannot be read. {error}") from None
        if saved and type(saved.value) is not type(start.value):
            example = positions.written(saved, self._source.timezone)
            raise PullError(f"--since must be of the same kind as this source's cursor, such as {example}.")
        return start

    def url_from(self, start: Position) -> str:
        condition = positions.written(start, self._source.timezone, self._since.template)
        if self._since.param == "$filter" and (own := urls.params(self._url).get("$filter")):
            condition = f"({own}) and ({condition})"
        return urls.with_param(self._url, self._since.param, condition)

    def note_clock(self, source_time: datetime | None) -> None:
        """The source's clock stamps its rows, and may be behind this one."""
        self._began_at = min(self._began_at, positions.within_calendar(source_time or self._began_at))

    def note(self, records: Iterable[RawRecord]) -> None:
        """Rejected records count too: they are stored, as dead letters."""
        for record in records:
            value = self._fields.values(record.fields or {}).get(_VERSION)
            try:
                position = positions.read(value, self._source.dialect)
            except BadValue as error:
                self._unreadable += 1
                self._last_problem = "It is missing." if value is None else str(error)
                continue
            highest = self._highest.setdefault(type(position.value), position)
            if highest.is_before(position):
                self._highest[type(position.value)] = position
            elif position.is_before(highest):
                self._is_ascending = False

    @property
    def warning(self) -> str:
        """About the records noted so far that have no place in the source's history. Blank if all have one."""
        if not self._unreadable:
            return ""
        field = self._since.field or "source version"
        if not self._highest:
            return f"The cursor stays: no record has a readable {field}. {self._last_problem}"
        return (
            f"{field} is unreadable in {self._unreadable:,} of the records, "
            f"and the source may leave such rows out when asked for changes. {self._last_problem}"
        )

    def advance(self, *, pages: int, rows_moved: bool) -> str:
        """Call it in the transaction of the run's last rows. Returns what an operator should know, if anything."""
        # A bare number among times is a stray value, such as a 0 for "never".
        reached = self._highest.get(datetime) or self._highest.get(int)
        if reached is None:
            return self.warning

        if isinstance(reached.value, datetime):
            # A row that changed after its page was read is stamped later than this, whatever other rows say.
            reached = reached._replace(value=min(reached.value, self._began_at))
        elif pages > 1 and not self._is_ascending:
            rows_moved = True  # or may have: a counter has no clock to tell by

        # While rows move, one reading may miss a row. The cursor then passes only what two have covered.
        safe = self._position(self._stored.read_once, like=reached) if rows_moved else reached
        known = filter(None, [self._position(self._stored.value, like=reached), safe])
        furthest = max((position.value for position in known), default=None)
        self._stored.value = versions.to_text(furthest)
        self._stored.read_once = versions.to_text(reached.value if rows_moved else None)
        self._stored.notation = reached.notation
        self._stored.save()
        return _ROWS_MOVED if versions.compare(furthest, reached.value) in (None, -1) else self.warning

    def _position(self, text: str, like: Position | None = None) -> Position | None:
        value = versions.from_text(text)
        if value is None or (like and type(value) is not type(like.value)):
            return None
        return Position(value, Notation(self._stored.notation))
