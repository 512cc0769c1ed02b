"""Months, written as 2026-08. As text, they sort in order of time."""

import calendar
import re
from datetime import date, timedelta


def parse(text: str) -> str:
    """Raises `ValueError`."""
    if not re.fullmatch(r"[12][0-9]{3}-(0[1-9]|1[0-2])", text):
        raise ValueError("A month is written as 2026-08.")
    return text


def of(day: date) -> str:
    return day.isoformat()[:7]


def last_day(month: str) -> date:
    year, number = map(int, month.split("-"))
    return date(year, number, calendar.monthrange(year, number)[1])


def after(month: str) -> str:
    return of(last_day(month) + timedelta(days=1))
