"""Matches some lanes, and stores how the result differs from what was there."""

from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from django.db.models import Model

from landing.deals import counterparties, models, schemas
from landing.deals.matching import shares
from landing.deals.matching.breaks import Break
from landing.deals.matching.deal import Deal, DealSide
from landing.deals.matching.documents import Document, Key, Settings, comparable
from landing.deals.matching.matcher import match
from landing.deals.schemas import BreakRecord, DealRecord, Named, Placed, SideRecord
from landing.deals.upkeep import lanes, tally

# For these, other dollars at stake are another disagreement. Any other break's move with its deal's value.
_STAKE_IS_A_FIGURE = {"price_differs", "sources_differ", "possible_duplicate"}
_TEXT, _TONNES, _USD = pa.string(), pa.decimal128(18, 3), pa.decimal128(18, 2)
_AMOUNTS = {"quantity_mt": _TONNES, "value_usd": _USD, "margin_usd": _USD}
_PLACE = {"id": _TEXT, "lane": _TEXT}
_HOLDING = dict.fromkeys(["customer_key", "supplier_key", "customer", "supplier"], _TEXT) | _AMOUNTS
_WHERE = dict.fromkeys(["vessel_imo", "port", "product", "stage"], _TEXT)
_SCHEMAS: dict[type[Model], pa.Schema] = {
    models.Deal: pa.schema(_PLACE | {"date": pa.date32(), "content": _TEXT} | _WHERE | _HOLDING),
    models.Share: pa.schema(_PLACE | {"deal_id": _TEXT} | _HOLDING),
    models.Placement: pa.schema(_PLACE | {"deal_id": _TEXT}),
    models.Break: pa.schema(
        _PLACE
        | dict.fromkeys(["content", "figures", "code", "deal_id"], _TEXT)
        | {"usd_at_stake": _USD, "due_on": pa.date32()}
    ),
}

Row = tuple[Any, ...]
"""Has the columns of its model's schema."""


class Difference(NamedTuple):
    model: type[Model]
    spent: set[str]
    """The ids of the stored rows that the match does not have."""
    new: list[Row]


class Result:
    """A fresh match of some lanes and of all that is tied to them, as rows by id."""

    def __init__(self, wanted: Collection[str], settings: Settings) -> None:
        decisions = lanes.decisions_in_force()
        self.lanes, self._ids, documents = lanes.gather(wanted, decisions)
        deals, breaks = match(documents, settings, decisions)
        self._names = counterparties.names()
        self._rows: dict[type[Model], dict[str, Row]] = {model: {} for model in _SCHEMAS}
        for deal in deals:
            self._add(deal)
        for found in breaks:
            row = _break_row(found, self._ids, self._rows[models.Deal])
            self._rows[models.Break][row[0]] = row

    def differences(self) -> Iterator[Difference]:
        for model, fresh in self._rows.items():
            in_lanes = model._default_manager.filter(lane__among=self.lanes)
            stored = {row[0]: row for row in in_lanes.values_list(*_SCHEMAS[model].names)}
            spent = {id for id, row in stored.items() if fresh.get(id) != row}
            if (new := [row for id, row in fresh.items() if id in spent or id not in stored]) or spent:
                yield Difference(model, spent, new)

    def save(self) -> None:
        """Call it in a transaction. An order that has changed lanes takes its deal's id along, and its break's."""
        for model, spent, new in self.differences():
            old = model._default_manager.filter(id__among=spent.union(map(itemgetter(0), new)))
            if model is models.Deal:
                dates = dict(old.values_list("id", "date"))
                changed = {*dates.values(), *map(itemgetter(2), new)}
                models.StaleDate.objects.bulk_create(models.StaleDate(date=day) for day in changed)
            old_ids = set(dates if model is models.Deal else old.values_list("id", flat=True))
            new.sort(key=itemgetter(0))  # ids are hashes, so rows in their order touch each page of an index once
            tally.replace(model, old_ids, tally.table(new, _SCHEMAS[model]))

    def _name_of(self, spelling: str) -> str:
        return self._names.get(comparable(spelling), spelling)

    def _add(self, deal: Deal) -> None:
        id, lane, documents = self._ids[deal.key], lanes.lane_of(deal.lowest_order), []
        for each in deal.documents:
            key = each.key
            documents.append(Placed(*key, each.kind, each.side, key not in deal.uncounted, deal.matched_by[key]))
            if key != deal.key:
                self._rows[models.Placement][self._ids[key]] = self._ids[key], lane, id
        sell, buy = deal.sides.get("sell"), deal.sides.get("buy")
        customers, suppliers = shares.counterparties(sell, self._name_of), shares.counterparties(buy, self._name_of)
        figures = deal.tonnes, deal.value_usd, deal.margin_usd
        if len(customers) == len(suppliers) == 1:
            holding = _holding(next(iter(customers)), next(iter(suppliers)), *figures)
        else:
            holding = None, None, None, None, *figures
            for number, share in enumerate(shares.shares(deal, customers, suppliers)):
                self._rows[models.Share][f"{id} {number}"] = f"{id} {number}", lane, id, *_holding(*share)
        where = deal.vessel, deal.port, deal.product
        record = DealRecord(
            *(id, *where, deal.references, deal.stage, deal.date, deal.ordered_mt, deal.delivered_mt, *figures),
            *(_side_record(buy, suppliers), _side_record(sell, customers), documents),
        )
        self._rows[models.Deal][id] = id, lane, deal.date, schemas.encode(record).decode(), *where, deal.stage, *holding


def _holding(customer: str, supplier: str, *figures: Decimal | None) -> Row:
    return comparable(customer), comparable(supplier), customer, supplier, *figures


def _side_record(side: DealSide | None, names: Iterable[str]) -> SideRecord | None:
    if not side:
        return None
    return SideRecord(
        list(names), side.ordered_mt, side.price_usd_per_mt, side.invoiced_mt, side.invoiced_usd, side.value_usd
    )


def _break_row(found: Break, ids: dict[Key, str], deals: dict[str, Row]) -> Row:
    id = schemas.digest(f"{found.code} {found.side} {ids[found.documents[0].key]}".encode())
    deal_id = ids[found.deal] if found.deal else None
    lane = deals[deal_id][1] if deal_id else lanes.lane_of(found.documents[0])
    record = BreakRecord(
        *(id, found.code, deal_id, found.side, _named(found.documents), found.expected, found.found),
        *(found.usd_at_stake, [ids[key] for key in found.likely_deals], found.due_on),
    )
    figures = [id, found.expected, found.found, found.code in _STAKE_IS_A_FIGURE and found.usd_at_stake]
    content, digest = schemas.encode(record).decode(), schemas.digest(schemas.encode(figures))
    return id, lane, content, digest, found.code, deal_id, found.usd_at_stake, found.due_on


def _named(documents: Iterable[Document]) -> list[Named]:
    return [Named(*each.key, each.kind, each.side) for each in documents]
