"""Matches some lanes, and stores how the result differs from what was there."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from django.db.models import Model

from bunkerflow.database import arrow
from landing.deals import counterparties, models, schemas
from landing.deals.matching import shares
from landing.deals.matching.breaks import Break
from landing.deals.matching.deal import Deal
from landing.deals.matching.documents import Decision, Document, Key, comparable
from landing.deals.matching.matcher import match
from landing.deals.schemas import BreakRecord, DealRecord, Named, Placed, SideRecord, document_id
from landing.deals.upkeep import basis, lanes

# For these, other dollars at stake are another disagreement. Any other break's move with its deal's value.
_STAKE_IS_A_FIGURE = {"price_differs", "sources_differ", "possible_duplicate"}
_TEXT, _TONNES, _USD = pa.string(), pa.decimal128(18, 3), pa.decimal128(18, 2)
_AMOUNTS = {"quantity_mt": _TONNES, "value_usd": _USD, "margin_usd": _USD}
COLUMNS: dict[type[Model], dict[str, pa.DataType]] = {
    models.Deal: dict.fromkeys(["id", "lane", "digest", "content", "vessel_imo", "port", "product", "stage"], _TEXT)
    | {"date": pa.date32(), **_AMOUNTS},
    models.Share: dict.fromkeys(["deal_id", "customer_key", "supplier_key", "customer", "supplier"], _TEXT) | _AMOUNTS,
    models.Placement: {"id": _TEXT, "deal_id": _TEXT},
    models.Break: dict.fromkeys(["id", "lane", "content", "figures", "code", "deal_id"], _TEXT)
    | {"usd_at_stake": _USD, "due_on": pa.date32()},
}

Row = tuple[Any, ...]
"""Has the `COLUMNS` of its model."""


class DealRows(NamedTuple):
    deal: Row
    shares: list[Row]
    placements: list[Row]


class Result:
    """A fresh match of some lanes and of all that is tied to them, as rows by id."""

    def __init__(self, wanted: Collection[str]) -> None:
        in_force = models.Decision.objects.filter(withdrawn_at=None).order_by("id")
        decisions = [Decision(each.key, each.other_keys, each.links) for each in in_force]
        self.lanes, documents = lanes.gather(wanted, decisions)
        deals, breaks = match(documents, basis.settings(), decisions)
        names, ids = counterparties.names(), {each.key: document_id(each.key) for each in documents}

        def name_of(spelling: str) -> str:
            return names.get(comparable(spelling), spelling)

        self.deals = {ids[each.key]: _deal_rows(each, ids, name_of) for each in deals}
        self.breaks = {row[0]: row for row in (_break_row(each, ids, self.deals) for each in breaks)}

    def save(self) -> None:
        """Call it in a transaction. An order that has changed lanes takes its deal's id along, and its break's."""
        stored = dict(models.Deal.objects.filter(lane__among=self.lanes).values_list("id", "digest"))
        new = [rows for id, rows in self.deals.items() if stored.pop(id, None) != rows.deal[2]]
        placements = [row for rows in new for row in rows.placements]
        if new or stored:
            dates = _drop_deals({*stored, *(rows.deal[0] for rows in new)}) | {rows.deal[8] for rows in new}
            models.StaleDate.objects.bulk_create(models.StaleDate(date=day) for day in dates)
            models.Placement.objects.filter(id__among={row[0] for row in placements}).delete()
        _insert(models.Deal, [rows.deal for rows in new])
        _insert(models.Share, [row for rows in new for row in rows.shares])
        _insert(models.Placement, placements)

        stored_breaks = models.Break.objects.filter(lane__among=self.lanes).values_list("id", "lane", "content")
        before = {row[0]: row for row in stored_breaks}
        breaks = [row for id, row in self.breaks.items() if before.pop(id, None) != row[:3]]
        if breaks or before:
            models.Break.objects.filter(id__among={*before, *(row[0] for row in breaks)}).delete()
        _insert(models.Break, breaks)


def _drop_deals(ids: set[str]) -> set[date]:
    """Drops those that are stored, and returns their dates."""
    if dates := dict(models.Deal.objects.filter(id__among=ids).values_list("id", "date")):
        models.Share.objects.filter(deal__id__among=set(dates)).delete()
        models.Placement.objects.filter(deal__id__among=set(dates)).delete()
        models.Deal.objects.filter(id__among=set(dates)).delete()
    return set(dates.values())


def _insert(model: type[Model], rows: Sequence[Row]) -> None:
    """Ids are hashes, so rows in their order touch each page of an index once."""
    if rows := sorted(rows, key=itemgetter(0)):
        arrow.insert(model, pa.table(list(zip(*rows, strict=True)), schema=pa.schema(COLUMNS[model])))


def _deal_rows(deal: Deal, ids: dict[Key, str], name_of: Callable[[str], str]) -> DealRows:
    id, lane = ids[deal.key], lanes.lane_of(deal.lowest_order)
    customers, suppliers = (shares.counterparties(deal.sides.get(side), name_of) for side in ("sell", "buy"))
    sides = {
        name: SideRecord(
            list(customers if name == "sell" else suppliers),
            *(side.ordered_mt, side.price_usd_per_mt, side.invoiced_mt, side.invoiced_usd, side.value_usd),
        )
        for name, side in deal.sides.items()
    }
    documents = [
        Placed(*each.key, each.kind, each.side, each.key not in deal.uncounted, deal.matched_by[each.key])
        for each in deal.documents
    ]
    where, stage, figures = (
        (deal.vessel, deal.port, deal.product),
        deal.stage,
        (deal.tonnes, deal.value_usd, deal.margin_usd),
    )
    content = schemas.encode(
        DealRecord(
            *(id, *where, deal.references, stage, deal.date, deal.ordered_mt, deal.delivered_mt, *figures),
            *(sides.get("buy"), sides.get("sell"), documents),
        )
    )
    parts = [
        (id, comparable(each.customer), comparable(each.supplier), *each)
        for each in shares.shares(deal, customers, suppliers)
    ]
    digest = schemas.digest(content + schemas.encode([lane, parts]))
    placements = [(ids[each.key], id) for each in deal.documents]
    return DealRows((id, lane, digest, content.decode(), *where, stage, deal.date, *figures), parts, placements)


def _break_row(found: Break, ids: dict[Key, str], deals: dict[str, DealRows]) -> Row:
    id = schemas.digest(f"{found.code} {found.side} {ids[found.documents[0].key]}".encode())
    deal_id = ids[found.deal] if found.deal else None
    lane = deals[deal_id].deal[1] if deal_id else lanes.lane_of(found.documents[0])
    record = BreakRecord(
        *(id, found.code, deal_id, found.side, _named(found.documents), found.expected, found.found),
        *(found.usd_at_stake, [ids[key] for key in found.likely_deals], found.due_on),
    )
    figures = [id, found.expected, found.found, found.code in _STAKE_IS_A_FIGURE and found.usd_at_stake]
    content, digest = schemas.encode(record).decode(), schemas.digest(schemas.encode(figures))
    return id, lane, content, digest, found.code, deal_id, found.usd_at_stake, found.due_on


def _named(documents: Iterable[Document]) -> list[Named]:
    return [Named(*each.key, each.kind, each.side) for each in documents]
