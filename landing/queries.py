"""Reading the query store."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from bunkerflow.contract.events import EventType
from bunkerflow.database.fields import from_units, units
from landing import document_filters
from landing.models import LandedEvent

_HALF_UP = Context(prec=60, rounding=ROUND_HALF_UP)
_TENTHS, _CENTS = Decimal("0.1"), Decimal("0.01")
_SPLIT = 10**9
_MOST_NAMES = 10
# `fromisoformat` takes any character for the T, and so would read the offset in 2026-08-01+02:00 as 2 a.m.
_DATE_AND_TIME = re.compile(r"[-\dW]+[Tt ]\d")
_CANCELLATION = Q(event_type=EventType.CANCELLED.value)
_IMO_PREFIX = re.compile(r"^IMO\W*(No\W*)?", re.IGNORECASE)


class SummaryRow(NamedTuple):
    port: str
    product: str
    trades: int
    total_mt: Decimal
    total_usd: Decimal
    avg_price: Decimal
    weighted_price: Decimal
    vessels: int

    def to_json(self) -> dict[str, Any]:
        names = ["port", "product", "trades", "totalMt", "totalUsd", "avgPrice", "weightedPrice", "vessels"]
        return dict(zip(names, self, strict=True))


def events(filters: Mapping[str, Any]) -> QuerySet[LandedEvent]:
    """Landed events, newest trade first. `filters` has the names of the API's."""
    rows = LandedEvent.objects.order_by("-occurred_at_utc", "event_id")
    if source := filters.get("sourceSystem"):
        rows = rows.filter(source_system=source.lower())
    if port := filters.get("port"):
        rows = rows.filter(port="".join(filter(str.isalnum, port)).upper())
    if product := filters.get("product"):
        rows = rows.filter(product=product.upper())
    if imo := filters.get("vesselImo"):
        rows = rows.filter(vessel_imo=_IMO_PREFIX.sub("", imo))
    if counterparty := filters.get("counterparty"):
        rows = rows.filter(counterparty__iexact=counterparty)
    if reference := filters.get("tradeReference"):
        rows = rows.filter(trade_reference__iexact=reference)
    if start := filters.get("from"):
        rows = rows.filter(occurred_at_utc__gte=start)
    if end := filters.get("to"):
        rows = rows.filter(occurred_at_utc__lte=end)
    return rows


def bound(end: str, text: str) -> datetime:
    """Reads the filter `from` or `to`. A date alone stands for the whole of that day, in UTC."""
    try:
        if not _DATE_AND_TIME.match(text):
            return datetime.combine(date.fromisoformat(text), time.min if end == "from" else time.max, UTC)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("Give an ISO 8601 date or time, such as 2026-08-31.") from None


def counterparties_containing(text: str) -> list[str]:
    names = LandedEvent.objects.filter(counterparty__icontains=text).values_list("counterparty", flat=True)
    return list(names.distinct().order_by("counterparty")[:_MOST_NAMES])


def events_between(first: date, last: date) -> QuerySet[LandedEvent]:
    """Those that the lake holds under these dates."""
    return events({"from": datetime.combine(first, time.min, UTC), "to": datetime.combine(last, time.max, UTC)})


def current_trades(filters: Mapping[str, Any]) -> QuerySet[LandedEvent]:
    return events(filters).exclude(_CANCELLATION).filter(~Exists(_later_revisions()))


def cancelled_trades(filters: Mapping[str, Any]) -> QuerySet[LandedEvent]:
    """What each cancelled trade was: its last revision with a payload."""
    later = _later_revisions()
    return events(filters).exclude(_CANCELLATION).filter(Exists(later), ~Exists(later.exclude(_CANCELLATION)))


def _later_revisions() -> QuerySet[LandedEvent]:
    return LandedEvent.objects.filter(
        source_record_id=OuterRef("source_record_id"),
        source_system=OuterRef("source_system"),
        revision__gt=OuterRef("revision"),
    ).filter(revision__gt=1)  # implied, but spelled out so that the partial index applies


def summary(filters: Mapping[str, Any], *narrowing: Q) -> list[SummaryRow]:
    """By port and grade, the largest value first, without deliveries, fees and credits. Each sum is rounded once."""
    quantity, price = units("quantity_mt", 3), units("price_usd_per_mt", 4)
    groups = (
        current_trades(filters)
        .filter(*narrowing, document_filters.counts_in_summary())
        .order_by()
        .values("port", "product")
        .annotate(
            trades=Count("*"),
            vessels=Count("vessel_imo", distinct=True),
            tonnes=Sum(quantity),
            dollars=Sum(units("total_usd", 2)),
            prices=Sum(price),
            # Summed in two halves, because SQLite's 64 bits would overflow within a million trades.
            value_high=Sum(quantity * price / _SPLIT),
            value_low=Sum(quantity * price - quantity * price / _SPLIT * _SPLIT),
        )
    )
    return sorted(map(_summary_row, groups), key=lambda row: (-row.total_usd, row.port, row.product))


def _summary_row(group: Mapping[str, Any]) -> SummaryRow:
    tonnes = from_units(group["tonnes"], 3)
    value = from_units(group["value_high"] * _SPLIT + group["value_low"], 7)
    return SummaryRow(
        group["port"],
        group["product"],
        group["trades"],
        _HALF_UP.quantize(tonnes, _TENTHS),
        from_units(group["dollars"], 2),
        _HALF_UP.quantize(_HALF_UP.divide(from_units(group["prices"], 4), group["trades"]), _CENTS),
        _HALF_UP.quantize(_HALF_UP.divide(value, tonnes), _CENTS),
        group["vessels"],
    )
