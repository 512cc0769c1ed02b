"""The calendar day in a written date."""

import re
from contextlib import suppress
from datetime import date, timedelta

from bunkerflow.contract.problems import quote
from ingestion.values.codes import BadValue

_MONTH_NAMES = [
    *["january", "february", "march", "april", "may", "june"],
    *["july", "august", "september", "october", "november", "december"],
]
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4] if name == "september" else name)
}
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 68

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_ONE_READING = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\.0+)?",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?(?P<month>[a-z]{{3,9}})\.?,?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? {_DAY},? (?P<year>\d{{4}})",
    )
]
_EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark){_YEAR}", re.ASCII)
_ISO_WEEK_DAY = re.compile(r"\d{4}-?W\d\d-?\d", re.ASCII)
_ISO_DAY_OF_YEAR = re.compile(r"(?P<year>\d{4})-(?P<day>\d{3})", re.ASCII)


def readings(text: str) -> dict[str, date]:
    """Each day that the text can mean, by the order that gives it. The key is "" where order plays no part."""
    found: dict[str, date] = {}
    if parts := _EITHER_ORDER.fullmatch(text):
        first, second, year = parts["first"], parts["second"], parts["year"]
        spellings = {"dmy": (year, second, first), "mdy": (year, first, second)}
        if len(year) == len(first) == len(second):
            spellings["ymd"] = (first, second, year)
    elif parts := next(filter(None, (form.fullmatch(text) for form in _ONE_READING)), None):
        spellings = {"": (parts["year"], parts["month"], parts["day"])}
    else:
        spellings = {}
        with suppress(ValueError, OverflowError):
            found = {"": _counted_day(text)}
    for order, (year, month, day) in spellings.items():
        with suppress(ValueError):
            found[order] = date(_full_year(year), _MONTHS.get(month.lower()) or int(month), int(day))
    return found


def read_date(text: str, declared: str | None, settled: str | None) -> date | None:
    """None if the text is no date at all. `declared` and `settled` are orders, as in `Dialect`."""
    days = readings(text)
    if not days or "" in days:
        return days.get("")
    if declared:
        if declared not in days:
            message = f'{quote(text)} is not a date with this source\'s date_order = "{declared}".'
            raise BadValue("invalid_timestamp", message)
        return days[declared]
    if days.keys() == {"ymd"}:
        return None
    if len(set(days.values())) == 1:
        return days.popitem()[1]
    if settled in days:
        return days[settled]
    meanings = " or ".join(
        f'{day} (date_order = "{order}")' if order != "ymd" else f"{day} (year first)" for order, day in days.items()
    )
    raise BadValue("ambiguous_date", f"{quote(text)} could be {meanings}. Declare the source's date order.")


def _counted_day(text: str) -> date:
    """ISO 8601's other two forms, 2026-W31-6 and 2026-213. Raises `ValueError` for anything else."""
    if _ISO_WEEK_DAY.fullmatch(text):
        return date.fromisoformat(text)
    if parts := _ISO_DAY_OF_YEAR.fullmatch(text):
        day = date(int(parts["year"]), 1, 1) + timedelta(days=int(parts["day"]) - 1)
        if day.year == int(parts["year"]):
            return day
    raise ValueError("not a day of a week or of a year")


def _full_year(year: str) -> int:
    if len(year) == 4:
        return int(year)
    return int(year) + (2000 if int(year) <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900)
