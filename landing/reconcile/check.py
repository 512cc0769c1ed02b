"""One reconciliation, from reading the stores to its verdict."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, datetime, timedelta
from itertools import islice

import structlog
from django.utils import timezone

from bunkerflow.database import damage, threads
from bunkerflow.database.damage import Damage
from bunkerflow.messaging.streams import gaps
from bunkerflow.orders import consistency
from landing.lake import storage, tie, writer
from landing.lake.accounting import Unaccounted
from landing.models import Reconciliation
from landing.reconcile import accepted, derived, stores, stubs, transit, unreadable
from landing.reconcile.findings import KAFKA, KAFKA_GAP, LAKE, ORDERS, UNACCOUNTED, Dates, Finding
from landing.reconcile.sieve import Sieve
from landing.reconcile.worksheet import Worksheet

log = structlog.get_logger(__name__)

_EXAMPLES = 20


@contextmanager
def judged(dates: Dates) -> Iterator[Worksheet]:
    """Hold `writer.UPKEEP` meanwhile, since a date that is being made again lacks rows. Nothing else need pause.

    The stores are read against the flow of events. So whatever one of them holds was in the next already, and
    only absence can be a matter of timing.
    """
    started_at, checks_derived = timezone.now(), dates.stand_for_all and _is_thorough(dates)
    with ExitStack() as stack:
        with threads.helper("derived") as thread:
            glance = thread.submit(_derived_are_sound if checks_derived else bool)
            sheet = stack.enter_context(closing(_compared(dates)))
        sheet.note(unreadable.findings(sheet.damage))
        sheet.note(_dispute())
        sheet.note(Finding(KAFKA_GAP, KAFKA, message) for message in gaps.unacknowledged_messages())
        if dates.stand_for_all:
            sheet.note(stubs.findings())
            if not has_damaged_orders(sheet.damage):
                sheet.note(Finding(code, ORDERS, message) for code, _, message in consistency.discrepancies())
            if checks_derived and not sheet.damage and (glance.exception() or not glance.result()):
                sheet.note(derived.findings())
            _record(sheet, dates, started_at)
        yield sheet


def has_damaged_orders(found: list[Damage]) -> bool:
    return any(each.model._meta.app_label == "orders" for each in found)


def _is_thorough(dates: Dates) -> bool:
    """Says whether to check what has no date too, as one in each round of slices does."""
    return not dates.is_slice or dates.first == date.min


def _derived_are_sound() -> bool:
    """Runs beside the comparison. Unless it says yes, they are checked again once it is known what can be read."""
    return next(derived.findings(), None) is None


def _compared(dates: Dates) -> Worksheet:
    """Compares again, without them, if unreadable values turn out to be what is wrong."""
    found, sheet = unreadable.scan_the_short(), None
    is_thorough = _is_thorough(dates)
    with threads.helper("scan") as thread:
        scanning = thread.submit(unreadable.scan_the_long if is_thorough else list)
        with suppress(*damage.SYMPTOMS):  # any other fault is raised again below
            sheet = _compare(dates, found)
    late = scanning.result()
    if sheet and not sheet.count("findings") and not late:
        return sheet
    late += unreadable.scan(unreadable.PER_EVENT) + ([] if is_thorough else unreadable.scan_the_long())
    more = [each for each in dict.fromkeys(late) if each not in found]
    if sheet and not more:
        return sheet
    if sheet:
        sheet.close()
    return _compare(dates, found + more)


def _compare(dates: Dates, found: list[Damage]) -> Worksheet:
    with ExitStack() as on_failure:
        sheet = on_failure.enter_context(closing(Worksheet(found)))
        with closing(Sieve()) as sieve:
            stores.read_written_landings(sheet)
            with writer.as_outage():
                stores.read_lake(sheet, sieve, storage.configured(), dates)
            stores.read_query_store(sheet, sieve, dates)
            accepted.read(sheet, sieve, dates)
            sieve.sift(sheet)
        sheet.index()
        transit.excuse(sheet)
        sheet.judge()
        on_failure.pop_all()
    return sheet


def _dispute() -> Iterator[Finding]:
    """Whatever the dates, no verdict is clean beside a lake that the writer would refuse."""
    with writer.as_outage(), suppress(*damage.SYMPTOMS):  # damage has findings of its own
        try:
            if not tie.holds(files := storage.configured()):
                tie.survey(files)
        except Unaccounted as error:
            yield Finding(UNACCOUNTED, LAKE, str(error), file=error.file)


def _record(sheet: Worksheet, dates: Dates, started_at: datetime) -> None:
    result = Reconciliation.objects.create(
        started_at=started_at,
        next_slice_from=None if dates.last == date.max else dates.last + timedelta(days=1),
        kafka_gaps=sheet.kafka_gaps(),
        accepted=sheet.accepted(),
        discrepancies=sheet.count("findings"),
        examples=[str(finding) for finding in islice(sheet.findings(), _EXAMPLES)],
    )
    if result.discrepancies:
        log.error("reconciliation_failed", discrepancies=result.discrepancies, first=result.examples[0])
