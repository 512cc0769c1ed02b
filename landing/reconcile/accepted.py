"""Reads what was accepted into the sieve, and checks each batch's counts."""

from collections.abc import Iterator
from datetime import UTC, datetime, time

import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import BigIntegerField, Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, Coalesce

from bunkerflow.contract import tables
from bunkerflow.contract.events import event_id
from bunkerflow.contract.tables import TEXT, TIME, WHOLE_NUMBER
from bunkerflow.database import arrow
from ingestion.models import Batch, Revision
from landing.reconcile.findings import BATCHES, MISCOUNTED, Dates, Finding
from landing.reconcile.sieve import ACCEPTED, SUPERSEDED, Sieve, fingerprints
from landing.reconcile.worksheet import Worksheet

_REVISIONS_AT_A_TIME = 10_000
_KEYS = pa.schema({"source": TEXT, "record_id": TEXT, "number": WHOLE_NUMBER})
_REVISIONS = pa.schema(
    [
        *_KEYS,
        *{"digest": pa.binary(), "occurred_on": pa.date32(), "batch_id": WHOLE_NUMBER}.items(),
        *{"position": WHOLE_NUMBER, "batch__channel": TEXT, "batch__received_at": TIME}.items(),
    ]
)


def read(sheet: Worksheet, sieve: Sieve, dates: Dates) -> None:
    revisions, batches = sheet.readable(Revision.objects.all()), sheet.readable(Batch.objects.all())
    of_readable_batches = revisions.filter(batch__in=batches) if sheet.damage else revisions
    chosen = Q(occurred_on__range=(dates.first, dates.last))
    if dates.also:
        chosen |= Q(occurred_on__among=dates.also)
    for rows in _portions(of_readable_batches.filter(chosen), _REVISIONS):
        sieve.fill(sieve.accepted, _accepted, rows)
    # A later revision of any date decides whether one of these dates is current.
    for rows in _portions(of_readable_batches.filter(number__gt=1), _KEYS):
        before = tables.event_ids(rows["source"], rows["record_id"], pc.subtract(rows["number"], 1))
        sieve.superseded.add(pa.table([before], SUPERSEDED))
    for ids in _before_gaps(sheet):
        sieve.superseded.add(pa.table([pa.array(ids, TEXT)], SUPERSEDED))
    for first, last in dates.stretches():
        moments = datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)
        sheet.note(_miscounts(batches.filter(received_at__range=moments)))


def _portions(revisions: QuerySet[Revision], schema: pa.Schema) -> Iterator[pa.Table]:
    with arrow.streaming(revisions.values_list(*schema.names), schema, _REVISIONS_AT_A_TIME) as portions:
        for rows in portions:
            if any(column.null_count for column in rows.columns):  # as SQLite gives a date that is none
                raise ValueError("A revision has a value that cannot be read.")
            yield rows


def _accepted(rows: pa.Table) -> pa.Table:
    source, record_id, number = (rows[name] for name in _KEYS.names)
    columns = [
        tables.event_ids(source, record_id, number),
        fingerprints((source, record_id, number), rows["batch__channel"], rows["batch__received_at"], rows["digest"]),
        rows["occurred_on"],
        pc.binary_join_element_wise(source, ":", record_id, " revision ", number.cast(TEXT), ""),
        rows["batch_id"],
        rows["position"],
    ]
    return pa.table(columns, ACCEPTED)


def _before_gaps(sheet: Worksheet) -> Iterator[list[str]]:
    """A history that was taken back from a damaged lake may lack a revision, which then cannot name the one before."""
    of_the_trade = Revision.objects.filter(source=OuterRef("source"), record_id=OuterRef("record_id"))
    after_gaps = Revision.objects.filter(~Exists(of_the_trade.filter(number=OuterRef("number") - 1)), number__gt=2)
    for source, record_id, number in sheet.readable(after_gaps).values_list("source", "record_id", "number"):
        earlier = sheet.readable(Revision.objects.filter(source=source, record_id=record_id, number__lt=number))
        yield [event_id(source, record_id, each) for each in earlier.values_list("number", flat=True)]


def _miscounts(batches: QuerySet[Batch]) -> Iterator[Finding]:
    revisions = Revision.objects.filter(batch=OuterRef("pk")).values("batch").annotate(count=Count("*"))
    counted = batches.annotate(
        judged=Cast("accepted", BigIntegerField()) + F("duplicate") + F("rejected"),
        stored=Coalesce(Subquery(revisions.values("count")), 0),
    )
    wrong = counted.exclude(judged=F("received"), stored=F("accepted")).order_by("id")
    for id, origin, received, judged, accepted, stored in wrong.values_list(
        "id", "origin", "received", "judged", "accepted", "stored"
    ).iterator():
        named = f"Batch {id} from {origin}"
        if judged != received:
            yield Finding(MISCOUNTED, BATCHES, f"{named} received {received} records, but judged {judged}.")
        if stored != accepted:
            yield Finding(MISCOUNTED, BATCHES, f"{named} accepted {accepted} revisions, but has {stored}.")
