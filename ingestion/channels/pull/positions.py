"""Places in a source's history: read from its rows, and written back to it as it writes them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from enum import StrEnum
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from ingestion.config.pull import SINCE_PLACEHOLDER, Since
from ingestion.values import times
from ingestion.values.codes import BadValue
from ingestion.values.dialect import Dialect
from ingestion.values.text import read_text
from ingestion.values.versions import Version

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_USUAL_LOOKBACK_NUMBERS = 1000
_FAR_FUTURE = datetime(9000, 1, 1, tzinfo=UTC)


class Notation(StrEnum):
    UTC = "utc"
    LOCAL = "local"
    DATE = "date"
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    COMPACT_DATE = "compact date"
    COMPACT_LOCAL = "compact local"
    COUNTER = "counter"


# A counter that happens to look like one of these is written back in the same digits, only lower.
_TIMES_IN_DIGITS = {
    Notation.SECONDS: re.compile(r"[12]\d{9}(?:\.\d+)?"),
    Notation.MILLISECONDS: re.compile(r"[12]\d{12}"),
    Notation.COMPACT_DATE: re.compile(r"20\d{6}"),
    Notation.COMPACT_LOCAL: re.compile(r"20\d{12}"),
}
_PATTERNS = {
    Notation.UTC: "%Y-%m-%dT%H:%M:%SZ",
    Notation.LOCAL: "%Y-%m-%dT%H:%M:%S",
    Notation.DATE: "%Y-%m-%d",
    Notation.COMPACT_DATE: "%Y%m%d",
    Notation.COMPACT_LOCAL: "%Y%m%d%H%M%S",
}
_TICKS = {Notation.SECONDS: timedelta(seconds=1), Notation.MILLISECONDS: timedelta(milliseconds=1)}
_DATES = (Notation.DATE, Notation.COMPACT_DATE)
_LOCAL_TIMES = (Notation.LOCAL, Notation.COMPACT_LOCAL)


class Position(NamedTuple):
    value: Version
    notation: Notation

    def is_before(self, other: "Position") -> bool:
        """Whether this comes first. A time and a counter are in no order."""
        return type(self.value) is type(other.value) and self.value < other.value  # type: ignore[operator]


def read(value: Any, dialect: Dialect) -> Position:
    """Raises `BadValue`. Of a local time that happens twice it takes the first, which can only ask for more."""
    text = read_text(value, "invalid_timestamp")
    for notation, form in _TIMES_IN_DIGITS.items():
        if form.fullmatch(text):
            with suppress(BadValue):
                return Position(times.read_time(text, "", dialect, or_earlier=True), notation)
    version = times.read_version(text, "", dialect, or_earlier=True)
    if isinstance(version, int):
        return Position(version, Notation.COUNTER)
    version = within_calendar(version)
    if text.endswith("Z") or "/Date(" in text:
        return Position(version, Notation.UTC)
    _, clock = times.split(text)
    if clock is None:
        return Position(version, Notation.DATE)
    return Position(version, Notation.UTC if clock["utc"] or clock["sign"] else Notation.LOCAL)


def within_calendar(moment: datetime) -> datetime:
    """Systems write year 1 for "never" and 9999 for "for ever", and neither survives a change of time zone."""
    return min(max(moment, _EPOCH), _FAR_FUTURE)


def typed(text: str, dialect: Dialect, usual: Notation | None) -> Position:
    """Reads a user's `--since`, in the source's notation if that is known. A date is the start of the source's day."""
    value, notation = read(text, dialect)
    if isinstance(value, int) or usual is Notation.COUNTER:
        return Position(value, notation)
    if notation in _DATES and usual not in _DATES:
        value, notation = datetime.combine(value, time(), ZoneInfo(dialect.timezone)).astimezone(UTC), Notation.UTC
    return Position(value, usual or notation)


def looking_back(position: Position, since: Since, zone: ZoneInfo) -> Position:
    value, notation = position
    if isinstance(value, int):
        numbers = _USUAL_LOOKBACK_NUMBERS if since.lookback_numbers is None else since.lookback_numbers
        return Position(max(value - numbers, min(value, 0)), notation)
    # Where the clocks go back, later rows bear earlier times.
    local = value.astimezone(zone)
    repeated = local.replace(fold=1).astimezone(UTC) - local.replace(fold=0).astimezone(UTC)
    reach = timedelta(seconds=since.lookback_seconds) + (repeated if notation in _LOCAL_TIMES else timedelta())
    return Position(within_calendar(value - reach), notation)


def written(position: Position, zone: ZoneInfo, template: str = "{since}") -> str:
    """Fractions of a second are dropped, which can only ask for more."""
    return SINCE_PLACEHOLDER.sub(lambda place: _spelling(position, zone, place["format"]), template)


def _spelling(position: Position, zone: ZoneInfo, pattern: str | None) -> str:
    value, notation = position
    if isinstance(value, int):
        return str(value)
    if notation in _TICKS and not pattern:
        return str((value - _EPOCH) // _TICKS[notation])
    return value.astimezone(zone if notation in _LOCAL_TIMES else UTC).strftime(pattern or _PATTERNS[notation])
