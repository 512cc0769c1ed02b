"""Totals over deals, by any grouping. Every figure is an exact sum."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, QuerySet, Sum, TextField
from django.db.models.functions import Cast, Substr

from bunkerflow.database.fields import from_units, units
from landing.deals.models import Share
from landing.deals.reports import queries
from landing.deals.upkeep import following

GROUPINGS = ("port", "product", "vesselImo", "month", "stage", "customer", "supplier")
DEFAULT_GROUPING = ("port", "product")
_PARTIES = ("customer", "supplier")
_SUMS = ("count", "tonnes", "value", "margin")


class Row(NamedTuple):
    group: dict[str, str | None]
    """A customer or supplier is None for the deals that lack that side."""
    deals: int
    total_mt: Decimal
    value_usd: Decimal
    margin_usd: Decimal | None
    """Of those deals that have both sides."""

    def to_json(self) -> dict[str, Any]:
        return self.group | dict(zip(["deals", "totalMt", "valueUsd", "marginUsd"], self[1:], strict=True))


class Summary(NamedTuple):
    rows: list[Row]
    unmatched_documents: int
    pending: int

    def to_json(self) -> dict[str, Any]:
        items = [row.to_json() for row in self.rows]
        return {"items": items, "unmatched": {"documents": self.unmatched_documents}, "pending": self.pending}


def grouping(text: str) -> list[str]:
    """Reads names with commas between them. Raises `ValueError`."""
    names = list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))
    if not names or not set(names) <= set(GROUPINGS):
        raise ValueError(f"Give any of {', '.join(GROUPINGS)}, with commas between them.")
    return names


def summarize(by: Sequence[str], filters: Mapping[str, Any]) -> Summary:
    pending = following.pending()  # first, so that 0 vouches for the rows
    return Summary(rows(by, filters), queries.unmatched_count(), pending)


def rows(by: Sequence[str], filters: Mapping[str, Any]) -> list[Row]:
    """The largest value first. With no grouping, there is one row: the total."""
    deals, parties = queries.deals(filters).order_by(), [name for name in by if name in _PARTIES]
    if parties:
        whole, shared = deals.exclude(customer=None), Share.objects.filter(deal__in=deals.filter(customer=None))
        groups = [*_groups(whole, by, "", Count("*")), *_groups(shared, by, "deal__", Count("deal", distinct=True))]
    else:
        groups = _groups(deals, by, "", Count("*"))
    # Spellings that differ only in case or punctuation are one name, which is written one way in every row.
    names = dict(sorted((group[f"by_{name}"], group[f"{name}_name"]) for group in groups for name in parties))
    alike: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for group in groups:
        alike[tuple(group[f"by_{name}"] for name in by)].append(group)

    def row(key: tuple[str, ...]) -> Row:
        values = {name: names[value] or None if name in parties else value for name, value in zip(by, key, strict=True)}
        count, tonnes, value, margin = ([each[name] for each in alike[key] if each[name] is not None] for name in _SUMS)
        margin_usd = from_units(sum(margin), 2) if margin else None
        return Row(values, sum(count), from_units(sum(tonnes), 3), from_units(sum(value), 2), margin_usd)

    return sorted(map(row, alike), key=lambda row: (-row.value_usd, [value or "" for value in row.group.values()]))


def _groups(holdings: QuerySet[Any], by: Sequence[str], deal: str, count: Count) -> list[dict[str, Any]]:
    sums = count, Sum(units("quantity_mt", 3)), Sum(units("value_usd", 2)), Sum(units("margin_usd", 2))
    figures = dict(zip(_SUMS, sums, strict=True)) | {f"{name}_name": Max(name) for name in by if name in _PARTIES}
    columns = {f"by_{name}": _column(name, deal) for name in by}
    return list(holdings.values(**columns).annotate(**figures)) if by else [holdings.aggregate(**figures)]


def _column(grouping: str, deal: str) -> Any:
    if grouping == "month":
        return Substr(Cast(f"{deal}date", TextField()), 1, len("2026-08"))
    return F(f"{grouping}_key" if grouping in _PARTIES else deal + grouping.replace("vesselImo", "vessel_imo"))
