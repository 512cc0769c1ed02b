"""Reads what was accepted onto the worksheet, and checks each batch's counts."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count, Exists, OuterRef, Q

from bunkerflow.contract.events import event_id
from bunkerflow.database import portions
from ingestion.models import Batch, Revision
from landing.reconcile.findings import BATCHES, MISCOUNTED, Dates, Finding
from landing.reconcile.worksheet import Accepted, Worksheet, fingerprint

_REVISIONS_AT_A_TIME = 10_000
_BATCHES_AT_A_TIME = 2_000


def read(sheet: Worksheet, dates: Dates) -> None:
    batches = sheet.readable(Batch.objects.all())
    for ids in portions.all_ids(batches, "accepted", total=_REVISIONS_AT_A_TIME, rows=_BATCHES_AT_A_TIME):
        page = Batch.objects.defer("raw_records").filter(id__among=ids).in_bulk()
        _read_revisions(sheet, page, dates)
        sheet.note(_miscounts([batch for batch in page.values() if dates.cover(batch.received_at.date())]))
    sheet.add("superseded", _before_gaps(sheet))


def _before_gaps(sheet: Worksheet) -> Iterator[tuple[str]]:
    """A history that was taken back from a damaged lake may lack a revision, which then cannot name the one before."""
    of_the_trade = Revision.objects.filter(source=OuterRef("source"), record_id=OuterRef("record_id"))
    after_gaps = Revision.objects.filter(~Exists(of_the_trade.filter(number=OuterRef("number") - 1)), number__gt=2)
    for source, record_id, number in sheet.readable(after_gaps).values_list("source", "record_id", "number"):
        earlier = sheet.readable(Revision.objects.filter(source=source, record_id=record_id, number__lt=number))
        yield from ((event_id(source, record_id, each),) for each in earlier.values_list("number", flat=True))


def _read_revisions(sheet: Worksheet, batches: dict[int, Batch], dates: Dates) -> None:
    # A later revision of any date decides whether one of these dates is current.
    revisions = Revision.objects.filter(Q(occurred_on__range=dates) | Q(number__gt=1), batch__id__among=batches)
    accepted, superseded = [], []
    for source, record_id, number, digest, day, batch_id, position in sheet.readable(revisions).values_list(
        "source", "record_id", "number", "digest", "occurred_on", "batch_id", "position"
    ):
        if number > 1:
            superseded.append((event_id(source, record_id, number - 1),))
        if dates.cover(day):
            batch = batches[batch_id]
            mark = fingerprint(source, record_id, number, batch.channel, batch.received_at, bytes(digest))
            trade = f"{source}:{record_id} revision {number}"
            accepted.append(
                Accepted(event_id(source, record_id, number), mark, day.isoformat(), trade, batch_id, position)
            )
    sheet.add("accepted", accepted)
    sheet.add("superseded", superseded)


def _miscounts(batches: list[Batch]) -> Iterator[Finding]:
    of_these = Revision.objects.filter(batch__id__among=[batch.pk for batch in batches])
    revisions = Counter(dict(of_these.values_list("batch_id").annotate(Count("number"))))
    for batch in batches:
        named = f"Batch {batch.pk} from {batch.origin}"
        if (judged := batch.accepted + batch.duplicate + batch.rejected) != batch.received:
            yield Finding(MISCOUNTED, BATCHES, f"{named} received {batch.received} records, but judged {judged}.")
        if (stored := revisions[batch.pk]) != batch.accepted:
            yield Finding(MISCOUNTED, BATCHES, f"{named} accepted {batch.accepted} revisions, but has {stored}.")
