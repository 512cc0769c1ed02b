"""Where a run starts, and how far it may say that the source has been read.

The cursor moves only when a run has read to the end, since nothing promises that rows come in order.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b

from django.utils import timezone

from ingestion.channels.pull import positions
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.positions import Notation, Position
from ingestion.config.pull import Pull, Since
from ingestion.config.source import Source
from ingestion.models import PullCursor, Revision
from ingestion.pipeline.records import Candidate, RawRecord
from ingestion.values import versions
from ingestion.values.codes import BadValue
from ingestion.values.names import FieldMap

_VERSION = "sourceVersion"
_ROWS_MOVED = "Rows may have moved between pages during the run, so the next run reads this stretch again."
_OLD_ENTRY = (
    "This row is older than the cursor, and has the content of an earlier revision, so it may be an old entry of a "
    "list of changes. Replay it to apply it, or name the source's sourceVersion in fields."
)


class Cursor:
    """One run's view of it. Only the holder of the source's lease may `advance` it."""

    def __init__(self, name: str, source: Source, pull: Pull, since: Since) -> None:
        self._source, self._url, self._since = source, str(pull.url), since
        self._fields = FieldMap({_VERSION: since.field}, ()) if since.field else source.field_map
        asked = [self._url, pull.records, since.field, since.param, since.template, source.timezone.key]
        key = {"source": name, "feed": blake2b(repr(asked).encode(), digest_size=16).hexdigest()}
        self._stored = PullCursor.objects.filter(**key).first() or PullCursor(**key)
        self._began_at = self._began_here_at = timezone.now()
        due_at = self._began_at - timedelta(seconds=since.read_all_every_seconds)
        self._reads_all = not self._stored.value or (self._stored.read_all_at or due_at) <= due_at
        self._highest: dict[type, Position] = {}
        self._is_ascending = True
        self._counters = 0
        self._unreadable, self._last_problem = 0, ""

    def start(self, typed: str | None) -> Position | None:
        """Returns where the run begins. None asks for everything."""
        saved = self._position(self._stored.value)
        if typed is None:
            if saved is None or self._reads_all:
                return None
            if isinstance(saved.value, int) and self._since.lookback_numbers is None:
                saved = saved._replace(value=min([saved.value, *(int(value) for _, value in self._stored.trail)]))
            return positions.looking_back(saved, self._since, self._source.timezone)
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
        """Notes the source's own time. The source's clock stamps its rows, and may be behind this one."""
        self._began_at = min(self._began_at, positions.within_calendar(source_time or self._began_at))

    def note(self, records: Iterable[RawRecord]) -> None:
        """Notes how far the records reach. Rejected records count too: they are stored, as dead letters."""
        for record in records:
            value = self._value_in(record)
            try:
                position = positions.read(value, self._source.dialect)
            except BadValue as error:
                self._unreadable += 1
                self._last_problem = "It is missing." if value is None else str(error)
                continue
            self._counters += isinstance(position.value, int)
            highest = self._highest.setdefault(type(position.value), position)
            if highest.is_before(position):
                self._highest[type(position.value)] = position
            elif position.is_before(highest):
                self._is_ascending = False

    def hold_old_entries(self, batch: Sequence[Candidate]) -> None:
        """Holds back the unversioned rows that lie behind the cursor.

        Without a version, a row that is read again behind the cursor would take its trade back in time.
        """
        saved = self._position(self._stored.value)
        old = [each for each in batch if saved and each.version is None and self._is_before(each.record, saved)]
        revisions = Revision.objects.filter(source=self._stored.source, record_id__among={c.record_id for c in old})
        known = {(name, bytes(digest)) for name, digest in revisions.values_list("record_id", "digest")} if old else ()
        for candidate in old:
            if (candidate.record_id, candidate.digest) in known:
                candidate.record.hold = _OLD_ENTRY

    @property
    def warning(self) -> str:
        """A warning about the records noted so far that have no place in the source's history.

        Blank if all have one.
        """
        # A bare number among times is a stray value, such as a 0 for "never".
        unplaced = self._unreadable + (self._counters if datetime in self._highest else 0)
        if not unplaced:
            return ""
        return (
            f"{self._since.field or 'The source version'} is unreadable in {unplaced:,} of the records. "
            f"Asked for changes, the source may leave such rows out, so the next run reads everything. "
            f"{self._last_problem}"
        ).strip()

    def advance(self, *, pages: int, rows_moved: bool) -> str:
        """Moves the cursor.

        Call it in the transaction of the run's last rows. Returns what an operator should know, if anything.
        """
        if self.warning or self._reads_all:
            self._stored.read_all_at = None if self.warning else self._began_here_at
        reached = self._highest.get(datetime) or self._highest.get(int)
        if reached is None:
            if self._stored.value:
                self._stored.save()
            return self.warning

        if isinstance(reached.value, datetime):
            # A row that changed after its page was read is stamped later than this, whatever other rows say.
            reached = reached._replace(value=min(reached.value, self._began_at))
        elif pages > 1 and not self._is_ascending:
            rows_moved = True  # or may have: a counter has no clock to tell by

        # While rows move, one reading may miss a row. The cursor then passes only what two have covered.
        safe = self._position(self._stored.read_once, like=reached) if rows_moved else reached
        # Only a reading of everything may lower it, as it must once the source has been restored or renumbered.
        saved = None if self._reads_all and not rows_moved else self._position(self._stored.value, like=reached)
        furthest = max((position.value for position in filter(None, [saved, safe])), default=None)
        self._stored.trail = self._trail_to(furthest) if isinstance(furthest, int) else []
        self._stored.value = versions.to_text(furthest)
        self._stored.read_once = versions.to_text(reached.value if rows_moved else None)
        self._stored.notation = reached.notation
        self._stored.save()
        return _ROWS_MOVED if versions.compare(furthest, reached.value) in (None, -1) else self.warning

    def _trail_to(self, counter: int) -> list[tuple[float, str]]:
        """Returns the counter's recent history.

        It starts with the counter as it stood one look-back before this run: any late row is past that.
        """
        trail = list(self._stored.trail)
        if not trail or trail[-1][1] != str(counter):
            trail.append((timezone.now().timestamp(), str(counter)))
        horizon = self._began_here_at.timestamp() - self._since.lookback_seconds
        return trail[max(sum(read_at <= horizon for read_at, _ in trail) - 1, 0) :]

    def _value_in(self, record: RawRecord) -> object:
        return self._fields.values(record.fields or {}).get(_VERSION)

    def _is_before(self, record: RawRecord, position: Position) -> bool:
        try:
            return positions.read(self._value_in(record), self._source.dialect).is_before(position)
        except BadValue:
            return False

    def _position(self, text: str, like: Position | None = None) -> Position | None:
        value = versions.from_text(text)
        if value is None or (like and type(value) is not type(like.value)):
            return None
        return Position(value, Notation(self._stored.notation))
