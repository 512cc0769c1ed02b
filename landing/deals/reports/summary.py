"""Totals over deals, by any grouping. Every figure is an exact sum."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, Sum, TextField
from django.db.models.functions import Cast, Substr

from bunkerflow.database.fields import from_units, units
from landing.deals.models import Share
from landing.deals.reports import queries
from landing.deals.upkeep import following

GROUPINGS = ("port", "product", "vesselImo", "month", "stage", "customer", "supplier")
DEFAULT_GROUPING = ("port", "product")
_PARTIES = ("customer", "supplier")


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
    source = Share.objects.filter(deal__in=deals) if parties else deals
    figures = {
        "count": Count("deal", distinct=True) if parties else Count("*"),
        "tonnes": Sum(units("quantity_mt", 3)),
        "value": Sum(units("value_usd", 2)),
        "margin": Sum(units("margin_usd", 2)),
        **{f"{name}_name": Max(name) for name in parties},
    }
    columns = {f"by_{name}": _column(name, "deal__" if parties else "") for name in by}
    groups = list(source.values(**columns).annotate(**figures)) if by else [source.aggregate(**figures)]
    # Spellings that differ only in case or punctuation are one name, which is written one way in every row.
    names = dict(sorted((group[f"by_{name}"], group[f"{name}_name"]) for group in groups for name in parties))

    def row(group: Mapping[str, Any]) -> Row:
        values = {name: names[group[f"by_{name}"]] or None if name in parties else group[f"by_{name}"] for name in by}
        margin = None if group["margin"] is None else from_units(group["margin"], 2)
        return Row(values, group["count"], from_units(group["tonnes"], 3), from_units(group["value"], 2), margin)

    return sorted(map(row, groups), key=lambda row: (-row.value_usd, [value or "" for value in row.group.values()]))


def _column(grouping: str, deal: str) -> Any:
    if grouping == "month":
        return Substr(Cast(f"{deal}date", TextField()), 1, len("2026-08"))
    return F(f"{grouping}_key" if grouping in _PARTIES else deal + grouping.replace("vesselImo", "vessel_imo"))
