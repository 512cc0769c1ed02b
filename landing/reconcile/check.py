"""One reconciliation, from reading the stores to its verdict."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice

import structlog

from bunkerflow.messaging import gaps
from bunkerflow.orders import consistency
from landing.lake import storage, writer
from landing.models import Reconciliation
from landing.reconcile import ledger, stores, transit
from landing.reconcile.findings import EVERY_DATE, KAFKA, KAFKA_GAP, ORDERS, Dates, Finding
from landing.reconcile.worksheet import Worksheet

log = structlog.get_logger(__name__)

_EXAMPLES = 20


@contextmanager
def judged(dates: Dates) -> Iterator[Worksheet]:
    """Hold `writer.UPKEEP` meanwhile, since a date that is being made again lacks rows. Nothing else need pause.

    The stores are read against the flow of events. So whatever one of them holds was in the next already, and
    only absence can be a matter of timing.
    """
    with closing(Worksheet()) as sheet:
        stores.read_written_landings(sheet)
        with writer.as_outage():
            stores.read_lake(sheet, storage.configured(), dates)
        stores.read_query_store(sheet, dates)
        ledger.read(sheet, dates)
        sheet.index()
        transit.excuse(sheet)
        sheet.judge()
        sheet.note(Finding(KAFKA_GAP, KAFKA, message) for message in gaps.unacknowledged_messages())
        if dates == EVERY_DATE:
            sheet.note(Finding(code, ORDERS, message) for code, _, message in consistency.discrepancies())
            _record(sheet)
        yield sheet


def _record(sheet: Worksheet) -> None:
    result = Reconciliation.objects.create(
        accepted=sheet.count("accepted"),
        discrepancies=sheet.count("findings"),
        examples=[str(finding) for finding in islice(sheet.findings(), _EXAMPLES)],
    )
    if result.discrepancies:
        log.error("reconciliation_failed", discrepancies=result.discrepancies, first=result.examples[0])
