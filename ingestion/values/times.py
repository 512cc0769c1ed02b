"""Moments, in UTC, from the ways that systems and people write them."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue
from ingestion.values.dates import read_date
from ingestion.values.dialect import Dialect
from ingestion.values.placeholders import is_placeholder
from ingestion.values.text import read_text
from ingestion.values.versions import Version

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# `fromisoformat` is fast, but too lenient to be given anything else: it reads 2026-08-01+02:00 as 2 a.m.
_ISO_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:[0-5]\d)", re.ASCII)
_EPOCH_SECONDS = re.compile(r"\d{9,10}(?:\.\d+)?", re.ASCII)
_EPOCH_MILLISECONDS = re.compile(r"(\d{12,13}(?:\.\d+)?)|\\?/Date\((-?\d{1,15})(?:[-+]\d{4})?\)\\?/", re.ASCII)
_ZONE = r"(?: ?(?P<utc>Z|UTC?|GMT)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?)"
_FRACTION = r"(?:[.,](?P<fraction>\d+))?"
_DATE_AND_TIME = [
    re.compile(pattern + _ZONE, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?P<date>.+?)(?:T|,? )(?P<hour>\d\d?)(?P<mark>[:.])(?P<minute>\d\d)"
        rf"(?:(?P=mark)(?P<second>\d\d){_FRACTION})?(?: ?(?P<half>[AP])\.?M\.?)?",
        rf"(?P<date>\d{{8}})T?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d){_FRACTION}",
        r"(?P<date>\d{8}|\d{4}-\d\d-\d\d)T(?P<hour>\d\d)(?P<minute>\d\d)?",
    )
]
# RFC 1123 defines these names. In any other spelling of a time, CST may as well be China's.
_RFC_1123_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_RFC_1123 = re.compile(r"([A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} [\d:]+) ([ECMP][SD]T)", re.ASCII)
_WHOLE_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d{9}", re.ASCII)
_PART_OF_A_DAY = re.compile(r"0[.,]\d{3,20}|0[.,]5", re.ASCII)
_CLOCKS = [
    (re.compile(pattern, re.ASCII | re.IGNORECASE), spelling)
    for pattern, spelling in (
        (r"(\d\d?)[h:]?(\d\d) ?(?:h|hrs?|LT|Uhr)?", "{}:{}"),
        (r"(\d\d?)(\d\d)(\d\d)", "{}:{}:{}"),
        (r"PT(\d\d?)H(?:(\d\d?)M)?(?:(\d\d?)S)?", "{}:{:0>2}:{:0>2}"),
        (r"(\d\d?) ?([AP]M)", "{}:00 {}"),
        (r"(?:1899-12-3[01]|19(?:00|04|70)-01-01)[T ](.+)", "{}"),  # on the day from which its system counts
    )
]
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)(?:\.0+)?", re.ASCII)


def read_time(value: Any, field: str, dialect: Dialect, *, or_earlier: bool = False) -> datetime:
    """A local time that happens twice is refused, unless the earlier of the two will do, as it does for a cursor."""
    text = read_text(value, "invalid_timestamp")
    try:
        if _ISO_WITH_OFFSET.fullmatch(text) and text[11:13] != "24":
            return datetime.fromisoformat(text).astimezone(UTC)
        if moment := _since_epoch(text) or _written(text, field, dialect, or_earlier):
            return moment
    except BadValue:
        raise
    except OverflowError:
        raise BadValue("out_of_range", f"{quote(text)} is outside the calendar.") from None
    except ValueError:
        pass
    raise BadValue("invalid_timestamp", f"{quote(text)} is not a date or a time, such as 2026-08-01T08:30:00Z.")


def read_trade_time(value: Any, time_of_day: Any, dialect: Dialect) -> datetime:
    """`time_of_day` is a field of its own, or None. It completes a date that has no time, or only midnight."""
    field = "tradedAtUtc"
    if time_of_day is None:
        return read_time(value, field, dialect)
    written_date, clock = split(read_text(value, "invalid_timestamp"))
    if clock and not _is_midnight(clock):
        return read_time(value, field, dialect)
    day = read_time(written_date, field, dialect)
    text = read_text(time_of_day, "invalid_timestamp")
    if day.time() != time() or is_placeholder(text):
        return read_time(value, field, dialect)
    if not _WHOLE_MOMENT.match(written := _clock(text)):
        return read_time(f"{day.date()} {written}", field, dialect)
    # A field such as `time` may hold a whole moment. On another day, it is some other event's.
    return read_time(written if written.startswith(str(day.date())) else value, field, dialect)


def read_day(value: Any, field: str, dialect: Dialect) -> date:
    """Gives the calendar date as it is written. A count since the epoch has none, and is taken in the source's zone."""
    moment = read_time(value, field, dialect, or_earlier=True)
    if _since_epoch(text := read_text(value)):
        return (moment if moment.time() == time() else moment.astimezone(ZoneInfo(dialect.timezone))).date()
    return read_date(split(text)[0], dialect.date_order, dialect.settled.get(field)) or moment.date()


def read_version(value: Any, field: str, dialect: Dialect, *, or_earlier: bool = False) -> Version:
    if whole := _WHOLE_NUMBER.fullmatch(read_text(value, "invalid_timestamp")):
        return int(whole[1])
    try:
        return read_time(value, field, dialect, or_earlier=or_earlier)
    except BadValue as error:
        if error.code == "ambiguous_date":
            raise
        raise BadValue(error.code, f"A version is a whole number or a time. {error}") from None


def split(text: str) -> tuple[str, dict[str, Any] | None]:
    """The date as it is written, and the parts of the time of day if there is one."""
    text = " ".join(text.replace("\u2212", "-").split())
    if named := _RFC_1123.fullmatch(text):
        text = f"{named[1]} {_RFC_1123_ZONES[named[2]]}"
    for form in _DATE_AND_TIME:
        if parts := form.fullmatch(text):
            return parts["date"], parts.groupdict()
    return text, None


def _is_midnight(clock: dict[str, Any]) -> bool:
    hour = 12 if clock.get("half") in ("A", "a") else 0
    return [int(clock.get(part) or 0) for part in ("hour", "minute", "second")] == [hour, 0, 0]


def _clock(text: str) -> str:
    """A time of day with colons, from the other ways in which a field of its own holds one."""
    if _PART_OF_A_DAY.fullmatch(text):
        return str(timedelta(seconds=round(Decimal(text.replace(",", ".")) * 86_400)))
    for form, spelling in _CLOCKS:
        if parts := form.fullmatch(text):
            return spelling.format(*parts.groups("00"))
    return text


def _since_epoch(text: str) -> datetime | None:
    if _EPOCH_SECONDS.fullmatch(text):
        return _EPOCH + timedelta(microseconds=int(Decimal(text).scaleb(6)))
    if parts := _EPOCH_MILLISECONDS.fullmatch(text):
        return _EPOCH + timedelta(microseconds=int(Decimal(parts[1] or parts[2]).scaleb(3)))
    return None


def _written(text: str, field: str, dialect: Dialect, or_earlier: bool) -> datetime | None:
    written_date, clock = split(text)
    day = read_date(written_date, dialect.date_order, dialect.settled.get(field))
    if day is None:
        return None
    if clock is None:
        # Midnight in the source's zone would move an Asian trade to the day before.
        return datetime.combine(day, time(), UTC)

    local = _on_day(day, clock, _stated_zone(clock) or ZoneInfo(dialect.timezone))
    first, second = local.astimezone(UTC), local.replace(fold=1).astimezone(UTC)
    if first > second:
        message = f"{quote(text)} never happens in {dialect.timezone}: the clocks go forward then."
        raise BadValue("invalid_timestamp", message)
    if first < second and not or_earlier:
        offsets = " or ".join(local.replace(fold=fold).isoformat() for fold in (0, 1))
        raise BadValue("ambiguous_date", f"{quote(text)} happens twice in {dialect.timezone}. Write {offsets}.")
    return first


def _on_day(day: date, clock: dict[str, Any], zone: tzinfo) -> datetime:
    hour, minute, second = (int(clock.get(part) or 0) for part in ("hour", "minute", "second"))
    microsecond = int((clock.get("fraction") or "")[:6].ljust(6, "0"))
    if half := clock.get("half"):
        if not 1 <= hour <= 12:
            raise ValueError("not an hour of a 12-hour clock")
        hour = hour % 12 + (12 if half in "Pp" else 0)
    if (hour, minute, second, microsecond) == (24, 0, 0, 0):
        day, hour = day + timedelta(days=1), 0
    return datetime.combine(day, time(hour, minute, second, microsecond), zone)


def _stated_zone(clock: dict[str, Any]) -> tzinfo | None:
    if not clock["sign"]:
        return UTC if clock["utc"] else None
    offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
    return timezone(-offset if clock["sign"] == "-" else offset)
