"""Finding a trade by whatever a person knows of it, also one that was only ever rejected."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Max, Q

from bunkerflow.contract.events import EventType
from bunkerflow.messaging.models import DeadLetter
from ingestion.models import Revision
from ingestion.pipeline.mappings import Mappings
from ingestion.pipeline.records import TradeKey
from ingestion.pipeline.rejections import KIND
from ingestion.repair.selection import holding
from ingestion.values.text import spelling_key
from landing.models import LandedEvent

_IMO = re.compile(r"(?:IMO\s*(?:No\.?)?\s*)?([0-9]{7})", re.IGNORECASE)
_DIGITS = re.compile("[0-9]+")
_LETTERS_PER_READ = 2000
_RECORD_LETTERS = DeadLetter.objects.filter(kind=KIND)


class Found(NamedTuple):
    source: str
    record_id: str
    revision: int
    """The current one, or 0 if no record of it has been accepted."""
    event: LandedEvent | None
    """The latest that has landed."""
    live: LandedEvent | None
    """The latest with a payload, and so what a cancelled trade was."""
    open_letters: int

    @property
    def is_cancelled(self) -> bool:
        return self.event is not None and self.event.event_type == EventType.CANCELLED

    @property
    def state(self) -> str:
        if not self.revision:
            return "Rejected"
        if self.event is None or self.event.revision < self.revision:
            return "On its way"
        if self.is_cancelled:
            return "Cancelled"
        return "Amended" if self.revision > 1 else "Accepted"


class Matches:
    """The trades with this event id, record id, reference or vessel, in any case. Only a slice is ever looked for."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __getitem__(self, stretch: slice) -> list[TradeKey]:
        keys: dict[TradeKey, None] = {}
        for key in _keys(self._text, stretch.stop):
            keys[key] = None
            if len(keys) == stretch.stop:
                break
        return list(keys)[stretch]


def _keys(text: str, limit: int) -> Iterator[TradeKey]:
    """Yields the matching trades in one order whatever the limit, with repeats.

    Each kind of match gives all it has, or `limit` trades.
    """
    landed = LandedEvent.objects.values_list("source_system", "source_record_id")
    with suppress(ValueError):
        yield from landed.filter(event_id=UUID(text))
    spellings, imo = {text, text.upper(), text.lower()}, _IMO.fullmatch(text)
    # The index finds a trade that has not landed. Other spellings of its id are left to the scan below.
    for named in (Revision.objects.filter(record_id__in=spellings), _RECORD_LETTERS.filter(record_id__iexact=text)):
        yield from named.values_list("source", "record_id").distinct().order_by("source", "record_id")[:limit]
    yield from _rejected(imo[1] if imo else text, is_imo=bool(imo))
    match = Q(trade_reference__iexact=text) | Q(source_record_id__iexact=text) | (Q(vessel_imo=imo[1]) if imo else Q())
    by_trade = landed.filter(match).annotate(traded_at=Max("traded_at_utc"))
    for source, record_id, _ in by_trade.order_by("-traded_at", "source_system", "source_record_id")[:limit]:
        yield source, record_id


def _rejected(text: str, *, is_imo: bool) -> Iterator[TradeKey]:
    """Finds rejected records by reference or vessel.

    No column holds a rejected record's reference or vessel. Its raw input narrows the letters to be read.
    """
    letters = _RECORD_LETTERS.filter(holding(text)).exclude(record_id="")
    newest_first = letters.only("source", "record_id", "channel", "fields_json").order_by("-id")
    page, mappings = list(newest_first[:_LETTERS_PER_READ]), Mappings()
    while page:
        for letter in page:
            fields = letter.record_fields or {}
            values = mappings.source(letter.source, letter.channel, fields).field_map.values(fields)
            reference, vessel = (str(values.get(field, "")) for field in ("tradeReference", "vesselImo"))
            if spelling_key(text) == spelling_key(reference) or (is_imo and text in _DIGITS.findall(vessel)):
                yield letter.source, letter.record_id
        page = list(newest_first.filter(id__lt=page[-1].pk)[:_LETTERS_PER_READ])


def describe(keys: list[TradeKey]) -> list[Found]:
    record_ids, wanted = [record_id for _, record_id in keys], set(keys)
    stored = Revision.objects.filter(record_id__among=record_ids).only("source", "record_id", "number")
    revisions = [each for each in stored.order_by("number") if (each.source, each.record_id) in wanted]
    numbers = {(str(each.source), str(each.record_id)): each.number for each in revisions}
    landed = LandedEvent.objects.filter(event_id__among=[each.event_id for each in revisions]).order_by("revision")
    events = {(str(row.source_system), str(row.source_record_id)): row for row in landed}
    with_payload = (row for row in landed if row.event_type != EventType.CANCELLED)
    live = {(str(row.source_system), str(row.source_record_id)): row for row in with_payload}
    letters = _RECORD_LETTERS.filter(record_id__among=record_ids).values_list("source", "record_id")
    counted = letters.annotate(open=Count("id", filter=Q(state=DeadLetter.State.OPEN)))
    open_letters = {(str(source), str(record_id)): count for source, record_id, count in counted}
    return [Found(*key, numbers.get(key, 0), events.get(key), live.get(key), open_letters.get(key, 0)) for key in keys]
