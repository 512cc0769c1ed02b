"""Reading deals and breaks. `filters` has the names of the API's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from bunkerflow.contract.events import event_id
from bunkerflow.database.fields import KeyField
from landing.deals import counterparties
from landing.deals.matching.documents import Document, Key, comparable
from landing.deals.models import Acceptance, Break, Deal, Decision, FiledDocument, Placement
from landing.deals.schemas import Placed, document_id
from landing.deals.upkeep import lanes

STAGES = ("ordered", "delivered", "invoiced")
STATES = ("open", "accepted")
UNMATCHED_CODES = ("no_order", "ambiguous_match", "no_side")
CODES = (
    *UNMATCHED_CODES,
    *("one_sided", "possible_duplicate", "sources_differ", "quantity_differs", "invoice_quantity_differs"),
    *("price_differs", "port_differs", "sulphur_too_high", "invoice_without_order", "not_delivered", "not_invoiced"),
)
_MOST_LIKELY_DEALS = 5


class Told(NamedTuple):
    """One of a deal's documents: why it is there, and what it says."""

    placed: Placed
    document: Document
    event_id: str
    """That of the revision which was matched."""


def deals(filters: Mapping[str, Any]) -> QuerySet[Deal]:
    """The newest first."""
    rows = Deal.objects.order_by("-date", "id")
    if reference := filters.get("reference"):
        orders = FiledDocument.objects.filter(reference=comparable(reference)).values_list("id", flat=True)
        rows = rows.filter(id__in=orders.union(Placement.objects.filter(id__in=orders).values("deal_id")))
    if imo := filters.get("vesselImo"):
        rows = rows.filter(vessel_imo=comparable(imo).removeprefix("imo").removeprefix("no"))
    if port := filters.get("port"):
        rows = rows.filter(port="".join(filter(str.isalnum, port)).upper())
    if product := filters.get("product"):
        rows = rows.filter(product=product.upper())
    if name := filters.get("counterparty"):
        rows = rows.filter(counterparties.dealing_with({comparable(counterparties.name_of(name))} - {""}))
    if stage := filters.get("stage"):
        rows = rows.filter(stage=stage)
    if first := filters.get("from"):
        rows = rows.filter(date__gte=first)
    if last := filters.get("to"):
        rows = rows.filter(date__lte=last)
    return rows


def deal(id: str) -> Deal | None:
    """Finds a deal by its id or an earlier one, which is the id of one of its documents."""
    if not id.isalnum():
        return None
    placed_in = Subquery(Placement.objects.filter(id=id).values("deal_id"))
    return Deal.objects.filter(id=Coalesce(placed_in, Value(id), output_field=KeyField())).first()


def deal_of(key: Key) -> Deal | None:
    return deal(document_id(key))


def documents_of(deal: Deal) -> list[Told]:
    """Leaves out one that was cancelled a moment ago."""
    filed = lanes.filed(each.key for each in deal.record.documents)
    ids = {each: document_id(each.key) for each in deal.record.documents if each.key in filed}
    revisions = dict(FiledDocument.objects.filter(id__among=set(ids.values())).values_list("id", "revision"))
    return [
        Told(each, filed[each.key], event_id(*each.key, revisions[id])) for each, id in ids.items() if id in revisions
    ]


def decisions_about(keys: Iterable[Key]) -> list[Decision]:
    """Those in force that name any of the documents, oldest first."""
    wanted, in_force = set(keys), Decision.objects.filter(withdrawn_at=None).order_by("id")
    return [each for each in in_force.iterator() if not wanted.isdisjoint([each.key, *each.other_keys])]


def breaks(filters: Mapping[str, Any]) -> QuerySet[Break]:
    """Those that have fallen due, with the most dollars at stake first. Each has `is_accepted`."""
    rows = Break.objects.filter(Q(due_on=None) | Q(due_on__lte=timezone.now().date())).order_by("-usd_at_stake", "id")
    rows = rows.annotate(is_accepted=Exists(Acceptance.objects.filter(figures=OuterRef("figures"))))
    if code := filters.get("code"):
        rows = rows.filter(code=code)
    if state := filters.get("state"):
        rows = rows.filter(Q(is_accepted=state == "accepted"))
    if "dealId" in filters:
        found = deal(filters["dealId"])
        rows = rows.filter(deal=found) if found else rows.none()
    return rows


def open_breaks(deals: Iterable[Deal]) -> list[Break]:
    return list(breaks({"state": "open"}).filter(deal__id__among={each.id for each in deals}))


def acceptances(breaks: Iterable[Break]) -> dict[str, Acceptance]:
    """By the id of each break that is accepted."""
    ids = {each.figures: each.id for each in breaks}
    return {ids[each.figures]: each for each in Acceptance.objects.filter(figures__among=set(ids))}


def likely_deals(breaks: Sequence[Break]) -> dict[str, list[str]]:
    """By break, the ids of the deals to look at.

    For an unmatched document, those with its reference come first, since its ship or grade may be mistyped.
    """
    keys = {each.id: each.record.documents[0].key for each in breaks if each.deal_id is None}
    references = {key: comparable(each.reference) for key, each in lanes.filed(keys.values()).items()} if keys else {}
    having: dict[str, list[str]] = defaultdict(list)
    for reference in set(references.values()) - {""}:
        having[reference] += deals({"reference": reference}).values_list("id", flat=True)[:_MOST_LIKELY_DEALS]
    likely: dict[str, list[str]] = {each.id: each.record.likely_deals for each in breaks}
    for id, key in keys.items():
        likely[id] = list(dict.fromkeys([*having[references.get(key, "")], *likely[id]]))[:_MOST_LIKELY_DEALS]
    return likely


def unmatched_count() -> int:
    """The documents that are in no deal, whether or not their breaks are accepted."""
    return Break.objects.filter(deal=None).count()
