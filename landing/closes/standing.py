"""How a month stands today: what its close fixed, what it would come to now, and the difference."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bunkerflow.contract.fields import iso
from bunkerflow.database.snapshot import snapshot
from landing.closes import store
from landing.closes.pack import changes
from landing.closes.pack.changes import Change
from landing.closes.pack.figures import NOTHING, Figures, FixedDeal, Told, total
from landing.closes.store import Close
from landing.deals.models import Deal, FiledDocument
from landing.deals.schemas import document_id
from landing.deals.upkeep import following


class Standing(NamedTuple):
    close: Close
    adjustments: list[Change]
    pending: int

    @property
    def current(self) -> Figures:
        return self.close.record.closed + total(each.difference for each in self.adjustments)

    def to_json(self) -> dict[str, Any]:
        adjustments = list(map(_adjustment_json, self.adjustments))
        return close_json(self.close) | {"current": self.current, "adjustments": adjustments, "pending": self.pending}


def of(month: str) -> Standing:
    closes = store.closes()
    close = store.closed(closes, month)
    pending = following.pending()  # first, so that 0 vouches for the figures
    return Standing(close, [each for each in unfixed(month, closes) if each.difference != NOTHING], pending)


def unfixed(month: str, closes: Mapping[str, Close]) -> list[Change]:
    """Compares the stored deals with what the closes up to this month have fixed."""
    books = store.books(close for closed, close in closes.items() if closed <= month)
    with snapshot():
        revisions = dict(FiledDocument.objects.filter(revision__gt=1).values_list("id", "revision"))
        gone = set(FiledDocument.objects.filter(lane=None).values_list("id", flat=True))
        cancelled = {key for each in books.values() for key in each.keys if document_id(key) in gone}
        return changes.between(books, _stored_deals(revisions), month, cancelled)


def close_json(close: Close) -> dict[str, Any]:
    record = close.record
    return {
        "month": close.month,
        "closedAtUtc": iso(close.act.at),
        "closedBy": close.act.actor,
        "actId": close.act.pk,
        "manifestSha256": record.manifest_sha256,
        "logSize": record.log_size,
        "openItems": record.open_items,
        "earlierPeriods": record.earlier_periods,
        "closed": record.closed,
    }


def _adjustment_json(change: Change) -> dict[str, Any]:
    return {
        "dealId": change.deal.id,
        "references": change.deal.references,
        "date": change.deal.date,
        "cause": change.cause,
        **dict(zip(Figures.__struct_encode_fields__, change.difference.row, strict=True)),
    }


def _stored_deals(revisions: Mapping[str, int]) -> Iterator[FixedDeal]:
    for deal in (each.record for each in Deal.objects.only("content").iterator(2_000)):
        told = [
            Told(*each.key, revisions.get(document_id(each.key), 1), each.document, each.matched_by)
            for each in deal.documents
        ]
        customers, suppliers = (side.counterparties if side else [] for side in (deal.sell, deal.buy))
        yield FixedDeal(
            *(deal.id, deal.date, deal.vessel_imo, deal.port, deal.product, deal.references, deal.stage),
            *(customers, suppliers, deal.quantity_mt, deal.value_usd, deal.margin_usd, told),
        )
