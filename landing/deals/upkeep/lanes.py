"""Lanes: the documents that are matched together, which are one ship's for one grade, or the fees of one reference."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from django.db.models import Max, QuerySet

from landing.deals import models
from landing.deals.matching.documents import Decision, Document, Key, comparable
from landing.deals.models import FiledDocument
from landing.deals.schemas import document_id

DOCUMENTS_AT_A_TIME = 5_000
_LANES_AT_A_TIME = 2_500
_FEES = "fees "
pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Document).decode


class Gathered(NamedTuple):
    lanes: set[str]
    ids: dict[Key, str]
    documents: list[Document]


def lane_of(document: Document) -> str:
    if document.is_fee:
        return fee_lane(comparable(document.reference) or f"of {document_id(document.key)}")
    return f"{document.vessel} {document.grade}"


def fee_lane(reference: str) -> str:
    return _FEES + reference


def filed(keys: Iterable[Key]) -> dict[Key, Document]:
    """The current documents among these."""
    return {each.key: each for each in _read(id__among=set(map(document_id, keys)), lane__isnull=False).values()}


def portions(lanes: QuerySet[Any, Any]) -> Iterator[set[str]]:
    """Yields these lanes in order, a few at a time, with about `DOCUMENTS_AT_A_TIME` documents between them."""
    after = ""
    while first := list(lanes.filter(lane__gt=after).order_by("lane")[:_LANES_AT_A_TIME]):
        filed = FiledDocument.objects.filter(lane__among=set(first)).order_by("lane").values_list("lane", flat=True)
        after = (len(first) > 1 and filed[DOCUMENTS_AT_A_TIME:].first()) or first[-1]
        yield set(first[: first.index(after) + 1])


def decisions_in_force() -> list[Decision]:
    """Oldest first."""
    in_force = models.Decision.objects.filter(withdrawn_at=None).order_by("id")
    return [Decision(each.key, each.other_keys, each.links) for each in in_force]


def decided_with(ids: Collection[str], decisions: Collection[Decision]) -> set[str]:
    """Gives the lanes of the documents that a decision names together with one of these."""
    ties = ({document_id(key) for key in (each.document, *each.others)} for each in decisions)
    return lanes_with(id={id for tie in ties if any(each in ids for each in tie) for id in tie})


def gather(lanes: Collection[str], decisions: Collection[Decision]) -> Gathered:
    """Reads the lanes, and all that fees and decisions tie to them. No other document bears on their deals."""
    gathered: set[str] = set()
    documents: dict[str, Document] = {}
    wanted = set(lanes)
    last = FiledDocument.objects.aggregate(last=Max("lane"))["last"]
    has_fees = bool(last and last >= _FEES)  # a ship's lane sorts before theirs
    while wanted:
        gathered |= wanted
        documents |= (read := _read(lane__among=wanted))
        found = read.values()
        references = {lane.removeprefix(_FEES) for lane in wanted if lane.startswith(_FEES)}
        orders = (each for each in found if each.kind == "order") if has_fees else ()
        charged = {fee_lane(comparable(each.reference)) for each in orders}
        wanted = lanes_with(reference=references) | lanes_with(lane=charged - gathered) | decided_with(read, decisions)
        wanted -= gathered
    return Gathered(gathered, {each.key: id for id, each in documents.items()}, list(documents.values()))


def lanes_with(**column: Collection[str]) -> set[str]:
    """The lanes of the documents that have one of the values in the named column."""
    ((name, values),) = column.items()
    rows = FiledDocument.objects.filter(**{f"{name}__among": values}).values_list("lane", flat=True)
    return set(filter(None, rows)) if values else set()


def _read(**conditions: object) -> dict[str, Document]:
    rows = FiledDocument.objects.filter(**conditions).values_list("id", "content")
    return {id: unpack(content or b"") for id, content in rows}
