"""Turns landed events into filed documents."""

from collections.abc import Collection, Iterable
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
from django.db.models import DateField, QuerySet
from django.db.models.functions import Cast

from bunkerflow.contract.events import EventType
from bunkerflow.database import checksums
from landing.deals.configuration import Rules
from landing.deals.matching.documents import comparable
from landing.deals.models import FiledDocument
from landing.deals.schemas import document_id
from landing.deals.upkeep import lanes, tally
from landing.models import LandedEvent

_READ = (
    *("event_type", "source_system", "source_record_id", "revision", "document", "side", "trade_reference"),
    *("vessel_imo", "port", "product", "counterparty", "traded_on", "delivery_date", "bdn_number"),
    *("invoice_number", "invoice_type", "quantity_mt", "quantity_min_mt", "quantity_max_mt", "sulphur_percent"),
    *("price_usd_per_mt", "price_currency", "price_in_currency", "total_usd", "amount_usd"),
)
_Trade: Any = msgspec.defstruct("Trade", _READ, gc=False)  # quicker to make and to read than a named row
_SCHEMA = pa.schema(
    {"id": pa.string(), "revision": pa.int64(), "lane": pa.string(), "reference": pa.string(), "content": pa.binary()}
)


class Filed(NamedTuple):
    """A row of `FiledDocument`."""

    id: str
    revision: int
    lane: str | None = None
    reference: str | None = None
    content: bytes | None = None


class Filing:
    """What some events change among the filed documents. Revisions may come in any order, and again."""

    def __init__(self, landing_ids: Collection[int], rules: Rules) -> None:
        events = LandedEvent.objects.filter(landing__id__among=set(landing_ids))
        self._of_events = checksums.of(events)  # first, so that a change in between spoils it
        self._new = {each.id: each for each in sorted(read(events, rules), key=attrgetter("revision"))}

    def save(self) -> set[str]:
        """Call it in a transaction. Returns the lanes that have changed."""
        replaced: set[str] = set()
        stale: set[str | None] = set()
        earlier = FiledDocument.objects.filter(id__among=set(self._new))
        for id, revision, lane, reference in earlier.values_list("id", "revision", "lane", "reference"):
            if revision > self._new[id].revision:
                del self._new[id]
            else:
                replaced.add(id)
                stale.update([lane, reference and lanes.fee_lane(reference)])
        if replaced:  # a cancelled document is in no lane, so nothing leads from it to those that it was tied to
            stale |= lanes.decided_with(replaced, lanes.decisions_in_force())
        rows = sorted(self._new.values(), key=attrgetter("id"))
        tally.replace(FiledDocument, replaced, tally.table(rows, _SCHEMA))
        tally.add(self._of_events)
        return set(filter(None, stale.union(map(attrgetter("lane"), rows))))


def read(events: QuerySet[LandedEvent], rules: Rules) -> Iterable[Filed]:
    document_of = rules.reader()
    dated = events.annotate(
        traded_on=Cast("traded_at_utc", DateField())
    )  # a time takes as long to load as all the rest
    for trade in starmap(_Trade, dated.values_list(*_READ)):
        id = document_id((trade.source_system, trade.source_record_id))
        if trade.event_type == EventType.CANCELLED:
            yield Filed(id, trade.revision)
        else:
            document = document_of(trade)
            reference = comparable(document.reference) if document.kind == "order" else ""
            yield Filed(id, trade.revision, lanes.lane_of(document), reference or None, lanes.pack(document))
