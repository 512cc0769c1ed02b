"""What is still open up to a month's end, and so stops its close."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from django.db.models import F

from bunkerflow.messaging.models import DeadLetter
from ingestion.pipeline import mappings, prepare, rejections
from ingestion.pipeline.records import RawRecord
from ingestion.values import times
from ingestion.values.codes import BadValue
from landing.closes.pack import months
from landing.closes.pack.tables import OpenItem
from landing.deals.models import Break
from landing.deals.reports import queries
from landing.deals.upkeep import lanes

BREAK, UNMATCHED, LETTER = "break", "unmatched document", "dead letter"


def up_to(month: str) -> list[OpenItem]:
    """Whatever has no date that can be read might be of the month, and is listed."""
    end = months.last_day(month)
    return [*_breaks(end), *(each for each in (*_unmatched(), *_letters()) if (each.date or end) <= end)]


def _breaks(end: date) -> Iterator[OpenItem]:
    for each in queries.breaks({"state": "open"}).filter(deal__date__lte=end).annotate(day=F("deal__date")).iterator():
        records = ", ".join(":".join(named.key) for named in each.record.documents)
        yield OpenItem(BREAK, each.id, each.code, each.day, records)


def _unmatched() -> Iterator[OpenItem]:
    """Accepting its break does not put a document into a total."""
    breaks = {each.record.documents[0].key: each for each in Break.objects.filter(deal=None).order_by("id")}
    for key, document in sorted(lanes.filed(breaks).items()):
        day = document.delivery_date or document.traded_on
        yield OpenItem(UNMATCHED, breaks[key].id, breaks[key].code, day, ":".join(key))


def _letters() -> Iterator[OpenItem]:
    for each in DeadLetter.objects.filter(state=DeadLetter.State.OPEN).defer("raw").order_by("id").iterator(200):
        yield OpenItem(LETTER, str(each.pk), each.code, _date_of(each), f"{each.source}:{each.record_id}")


def _date_of(letter: DeadLetter) -> date | None:
    """Returns the delivery date that a rejected record states, or else its trade date."""
    if letter.kind != rejections.KIND or not (fields := letter.record_fields):
        return None
    source = mappings.source_of(letter)
    values = prepare.contract_values(RawRecord(letter.source, fields, b""), source)
    name = "deliveryDate" if values.get("deliveryDate") else "tradedAtUtc"
    if f"|{name}:" not in letter.causes:  # a date that was itself refused tells nothing
        with suppress(BadValue):
            dialect = mappings.dialect_of(letter, source)
            return times.read_day(values.get(name), name, dialect)
    return None
