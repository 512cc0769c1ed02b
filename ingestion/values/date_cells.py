"""Dates as a spreadsheet keeps them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal

_DAY_NUMBER = re.compile(r" *([3-7]\d{4}(?:[.,]\d{1,20})?) *", re.ASCII)
_WHOLE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[-+]\d\d:\d\d))?|\d\d?[-/.]\d\d?[-/.]\d{4}", re.ASCII)
_SECONDS_A_DAY = 86_400


def restored(day_zero: datetime, cell: str) -> str:
    """The cell, or in ISO 8601 if it is a date that has lost its format, such as 46235."""
    if not (days := _DAY_NUMBER.fullmatch(cell)):
        return cell
    moment = day_zero + timedelta(seconds=round(Decimal(days[1].replace(",", ".")) * _SECONDS_A_DAY))
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat()


def day(cell: str, day_zero: datetime) -> date | None:
    """None for a date that is written in any other way."""
    with suppress(ValueError):
        return date.fromisoformat(restored(day_zero, cell)[:10])
    return None


def is_whole(cell: str) -> bool:
    """Whether it is a date with all its digits."""
    return bool(_WHOLE.fullmatch(cell))
