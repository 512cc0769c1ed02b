"""Mends what a reconciliation finds. Nothing is overwritten before it has another copy."""

from itertools import groupby
from operator import attrgetter

from django.db import transaction

from bunkerflow.audit import trail
from bunkerflow.audit.sealing import sealer
from bunkerflow.database import damage
from bunkerflow.messaging import outbox
from bunkerflow.messaging.destinations import EVENTS
from bunkerflow.orders import consistency
from bunkerflow.runtime import leases
from bunkerflow.runtime.loop import Outage
from ingestion.models import Revision
from landing import store
from landing.lake import layout, storage, tie, writer
from landing.models import LandedEvent
from landing.reconcile import check, derived, relanding, restore, strangers, stubs, unreadable
from landing.reconcile.findings import EVERY_DATE, QUERY_STORE, Dates, Repairs
from landing.reconcile.originals import Originals
from landing.reconcile.worksheet import Worksheet


def mend(dates: Dates) -> Repairs:
    """Safe to interrupt and to run again. Hold `writer.UPKEEP`."""
    restored, left = restore.Restored(), []
    with leases.wait_for(writer.LEASE), writer.as_outage():
        # In a lake that has been this database's all along, a row that it never accepted is no event.
        if not tie.holds(files := storage.configured()):
            with leases.wait_for(sealer.LEASE):
                dates, restored = EVERY_DATE, restore.take_back()
            left = list(strangers.files_in_doubt(files))
    with check.judged(dates) as sheet, leases.wait_for(writer.LEASE) as lease, writer.as_outage():
        faulty_stores = {each.store for each in sheet.findings()}
        published, irreplaceable = _publish_again(sheet)
        cleared = [] if irreplaceable else unreadable.clear(sheet.damage)
        lake, wrong_dates = writer.Writer(lease, is_repair=True), sheet.wrong_dates()
        for name in sheet.files_with_strangers():
            if not layout.date_of(name):
                lake.remove(name)
        lake.remake(wrong_dates)
    writer.catch_up()
    store.recount()
    stubs.replace_letters()
    if not check.has_damaged_orders(sheet.damage):
        consistency.repair()
    for remake in derived.repairs:
        remake(faulty_stores)
    set_aside = [*lake.set_aside, *cleared]
    repairs = Repairs(published, wrong_dates, set_aside, restored.taken_back, restored.renumbered, left)
    trail.record(trail.COMMAND_LINE, "repair", "the stores", after=repairs)
    return repairs


def rebuild() -> int:
    """Makes the whole lake again, if the query store is proven sound. Returns how many dates it has."""
    with leases.wait_for(writer.UPKEEP):
        with check.judged(EVERY_DATE) as sheet:
            if fault := next((each for each in sheet.findings() if each.store == QUERY_STORE), None):
                raise Outage(
                    f"The lake was left as it is, because the query store is not sound. {fault} "
                    "Run `bunkerflow reconcile --repair`, which can mend the store from the lake."
                )
        dates = writer.rebuild()
        for remake in derived.repairs:
            remake(set())
    trail.record(trail.COMMAND_LINE, "rebuild", "the lake", after={"dates": dates})
    return dates


def _publish_again(sheet: Worksheet) -> tuple[int, int]:
    """Returns how many events were put back, and of how many no copy is left."""
    published, irreplaceable, originals = 0, 0, Originals()
    for batch_id, group in groupby(sheet.wanting_in_query_store(), attrgetter("batch_id")):
        of_the_batch = sheet.readable(Revision.objects.filter(batch_id=batch_id)).defer("version", "arrived_at")
        revisions = {each.position: each for each in of_the_batch}
        found = [originals.of(revisions[each.position], sheet.sound_lake_file(each)) for each in group]
        events = [event for event in found if event]
        published, irreplaceable = published + len(events), irreplaceable + len(found) - len(events)
        if not events:
            continue
        with transaction.atomic():
            for event in events if sheet.damage else ():  # its id may be what is damaged
                damage.only(LandedEvent.objects.all(), sheet.damage).filter(
                    source_system=event.source_system, source_record_id=event.source_record_id, revision=event.revision
                ).delete()
            relanding.replace(events)
            # What never reached the query store may not have reached the topic's other subscribers either.
            outbox.enqueue(EVENTS, [event.encode() for event in events], batch_id=batch_id, is_resend=True)
    return published, irreplaceable
