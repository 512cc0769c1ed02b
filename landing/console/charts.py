"""The overview's two charts, as bars that a template draws without any script."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Sum
from django.utils import timezone

from ingestion.models import Batch
from landing.deals.reports import summary

_OUTCOMES = ("accepted", "duplicate", "rejected")
_MOST_PORTS = 8
_MOST_GRADES = 7
_OTHERS = "others"

Amount = int | Decimal


class Period(NamedTuple):
    title: str
    bars: int
    bar_length: timedelta
    label_format: str


PERIODS = {
    "hour": Period("Hour", 30, timedelta(minutes=2), "%H:%M"),
    "day": Period("24 hours", 24, timedelta(hours=1), "%H:%M"),
    "month": Period("30 days", 30, timedelta(days=1), "%d %b"),
}


class Part(NamedTuple):
    name: str
    amount: Amount
    percent: float
    """Of the longest bar."""


class Bar(NamedTuple):
    label: str
    total: Amount
    parts: list[Part]
    """One for each name of the legend, in its order."""


class Chart(NamedTuple):
    bars: list[Bar]
    legend: dict[str, Amount]
    peak: Amount


def records_by_outcome(period: Period) -> Chart:
    """One indexed range per bar: on SQLite, truncating each row's time would call back into Python."""
    now = timezone.now()
    latest = now - timedelta(seconds=now.timestamp()) % period.bar_length
    starts = [latest - period.bar_length * back for back in reversed(range(period.bars))]
    bars = {start.strftime(period.label_format): _outcomes(start, start + period.bar_length) for start in starts}
    return _chart(bars, _OUTCOMES)


def tonnes_by_port() -> Chart:
    """Of deals, by grade. The smaller ports and grades are added up, so that the total stays whole."""
    found = summary.rows(["port", "product"], {})
    rows = [(str(row.group["port"]), str(row.group["product"]), row.total_mt) for row in found]
    ports = _largest([(port, tonnes) for port, _, tonnes in rows], _MOST_PORTS)
    grades = _largest([(grade, tonnes) for _, grade, tonnes in rows], _MOST_GRADES)
    bars: dict[str, dict[str, Amount]] = {port: dict.fromkeys(grades, 0) for port in ports}
    for port, grade, tonnes in rows:
        bars[port if port in ports else _OTHERS][grade if grade in grades else _OTHERS] += tonnes
    return _chart(bars, grades)


def _outcomes(start: datetime, end: datetime) -> dict[str, Amount]:
    batches = Batch.objects.filter(received_at__gte=start, received_at__lt=end)
    return batches.aggregate(**{outcome: Sum(outcome) for outcome in _OUTCOMES})


def _largest(amounts: Sequence[tuple[str, Decimal]], most: int) -> list[str]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for name, amount in amounts:
        totals[name] += amount
    names = sorted(totals, key=lambda name: (-totals[name], name))
    return names if len(names) <= most else [*names[: most - 1], _OTHERS]


def _chart(amounts: Mapping[str, Mapping[str, Amount]], names: Sequence[str]) -> Chart:
    rows = {label: {name: bar[name] or 0 for name in names} for label, bar in amounts.items()}
    peak = max((sum(row.values()) for row in rows.values()), default=0)
    bars = [
        Bar(label, sum(row.values()), [Part(*part, 100 * float(part[1]) / float(peak or 1)) for part in row.items()])
        for label, row in rows.items()
    ]
    return Chart(bars, {name: sum(row[name] for row in rows.values()) for name in names}, peak)
