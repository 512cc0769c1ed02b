"""Checks stock against reservations, and projections against events.

Each comparison is one statement, so both of its sides are from one moment however busy the system is. Tables are
read a page at a time, and no subquery joins: with stale statistics PostgreSQL can plan that as a scan for every row.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from bunkerflow.contract.problems import quote
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.streams import lag
from bunkerflow.orders import tonnes
from bunkerflow.orders.models import Event, Projection, Receipt, Reservation, Resource, Standing, Workflow, states
from bunkerflow.orders.models.states import Status
from bunkerflow.orders.regions import config, counter, statements, tallies
from bunkerflow.orders.workflow import inbox, topics, transitions

PAGE = 2000
# An outbox entry records when its send began. Kafka may have stored it later, and clocks differ a little.
SEND_MARGIN = timedelta(minutes=2)

_HELD, _CONSUMED, _RELEASED = Reservation.State.HELD, Reservation.State.CONSUMED, Reservation.State.RELEASED
_RESERVATION_WHEN: dict[str, set[str | None]] = {
    Status.CREATED: {None},
    Status.VALIDATED: {None},
    **{status: {_HELD} for status in states.HOLDING_STOCK},
    Status.COMPLETED: {_CONSUMED},
    Status.COMPENSATED: {_RELEASED},
    Status.CANCELLED: {None, _RELEASED},
    Status.FAILED: {None, _RELEASED},
}


class Discrepancy(NamedTuple):
    kind: str
    id: str
    sentence: str


def discrepancies() -> Iterator[tuple[str, str, str]]:
    """Yields what is wrong, as its kind, the id concerned and a sentence. An event still on its way is not."""
    yield from _stock()
    yield from _shares()
    yield from _workflows()
    yield from _projections()
    yield from _foreign_events()
    yield from _missing_events()


def repair() -> None:
    """Counts wrong projections afresh and sends missing events again. Stock and workflows are a person's to judge."""
    for found in chain(_projections(), _foreign_events()):
        _recount(UUID(found.id))
    for found in _missing_events():
        with transaction.atomic():
            event = Event.objects.filter(id=found.id)
            event.update(outbox_entry_id=transitions.send(list(event)))


def _stock() -> Iterator[Discrepancy]:
    def reserved(state: str) -> Coalesce:
        return _aggregate(Reservation.objects.filter(state=state), "resource", Sum("quantity_kg"))

    for row in _paged(
        Resource.objects.all(),
        *["reserved_kg", "consumed_kg", "shortfall_kg"],
        held=reserved(_HELD) + F("lost_reserved_kg"),
        used=reserved(_CONSUMED) + F("past_consumed_kg"),
    ):
        if row.shortfall_kg:
            sentence = (
                f"After a restore, orders hold or took {tonnes.shown(row.shortfall_kg)} more of {row.pk} than there is."
            )
            yield Discrepancy("wrong_stock", row.pk, sentence)
        for name, counted, summed in (("reserved", row.reserved_kg, row.held), ("consumed", row.consumed_kg, row.used)):
            if counted != summed:
                shown, due = tonnes.from_kg(counted), tonnes.from_kg(summed)
                sentence = f"The stock {row.pk} shows {shown:,} t {name}, but its reservations add up to {due:,} t."
                yield Discrepancy("wrong_stock", row.pk, sentence)


def _shares() -> Iterator[Discrepancy]:
    """Compares the stock with what this region has signed, and with what the others have signed over to it."""
    if config.current() is None:
        return
    with transaction.atomic():
        own = Standing.objects.select_for_update().first()
        counters, shared = (
            statements.counters(statements.stored().values()),
            list(Resource.objects.exclude(shared_id=None)),
        )
    if own is None:
        return
    for resource in shared:
        heard = counters.get(resource.id.upper(), {})
        if (gotten := counter.gotten(heard, own.name)) != resource.gotten_kg:
            counted, due = tonnes.shown(resource.gotten_kg), tonnes.shown(gotten)
            sentence = f"The stock {resource.id} counts {counted} from other regions, but they gave {due}."
            yield Discrepancy("wrong_stock", resource.id, sentence)
        if heard.get(own.name, counter.NOTHING).beyond(tallies.of(resource)) != counter.NOTHING:
            sentence = f"The stock {resource.id} lacks changes that this region has told the others of."
            yield Discrepancy("wrong_stock", resource.id, sentence)


def _workflows() -> Iterator[Discrepancy]:
    latest = Event.objects.filter(workflow=OuterRef("pk")).order_by("-version")
    for row in _paged(
        Workflow.objects.all(),
        *["status", "version", "reservation__state"],
        emitted=_aggregate(Event.objects.all(), "workflow", Count("pk")),
        told=Subquery(latest.values("status")[:1]),
    ):
        if row.reservation__state not in _RESERVATION_WHEN.get(row.status, ()):
            reservation = (
                f"its reservation is {row.reservation__state}" if row.reservation__state else "it has no reservation"
            )
            yield Discrepancy(
                "wrong_reservation", str(row.pk), f"Workflow {row.pk} is {row.status}, but {reservation}."
            )
        if (row.version, row.status) != (row.emitted, row.told):
            stored, told = f"{row.status} at version {row.version}", f"{row.told} at version {row.emitted}"
            yield Discrepancy("wrong_state", str(row.pk), f"Workflow {row.pk} is {stored}, but its events say {told}.")


def _projections() -> Iterator[Discrepancy]:
    latest = _receipts().filter(workflow=OuterRef("pk")).order_by("-version", "-event_type")
    for row in _paged(
        Workflow.objects.all(),
        *["projection__event_count", "projection__last_event_type"],
        received=_aggregate(_receipts(), "workflow", Count("pk")),
        last=Subquery(latest.values("event_type")[:1]),
    ):
        shown = _tally(row.projection__event_count or 0, row.projection__last_event_type)
        if shown != (due := _tally(row.received, row.last)):
            sentence = f"The projection of workflow {row.pk} has {shown}, but its receipts are for {due}."
            yield Discrepancy("wrong_projection", str(row.pk), sentence)


def _foreign_events() -> Iterator[Discrepancy]:
    """Finds events counted for a workflow that never emitted them. Another system's workflows are passed over."""
    for row in _paged(
        _receipts(),
        *["event_id", "workflow_id"],
        is_our_workflow=_any(Workflow.objects.filter(id=OuterRef("workflow_id"))),
        is_our_event=_any(Event.objects.filter(id=OuterRef("event_id"))),
    ):
        if row.is_our_workflow and not row.is_our_event:
            sentence = f"The projection of workflow {row.workflow_id} counts {quote(row.event_id)}, not its own event."
            yield Discrepancy("wrong_projection", str(row.workflow_id), sentence)


def _missing_events() -> Iterator[Discrepancy]:
    on_its_way = Q(published_at=None)
    if lags := _lags():
        if (read_up_to := _read_up_to(lags)) is None:
            return
        on_its_way |= Q(published_at__gt=read_up_to)
    for row in _paged(
        Event.objects.all(),
        *["type", "workflow_id"],
        arrived=_any(_receipts().filter(event_id=OuterRef("pk"))),
        travelling=_any(OutboxEntry.objects.filter(on_its_way, id=OuterRef("outbox_entry_id"))),
    ):
        if not (row.arrived or row.travelling):
            sentence = f"Event {row.pk} ({row.type}) was published, but never reached workflow {row.workflow_id}."
            yield Discrepancy("missing_event", row.pk, sentence)


def _lags() -> list[lag.Lag]:
    """Empty in loopback mode, where publishing an event and projecting it are one transaction."""
    return [each for each in lag.current() if each.group == topics.CONSUMER_GROUP]


def _read_up_to(lags: list[lag.Lag]) -> datetime | None:
    """All that was sent to Kafka before this has been consumed. It is known only when no consumer is behind."""
    caught_up = [each.measured_at for each in lags if each.measured_at and not each.messages]
    return min(caught_up) - SEND_MARGIN if len(caught_up) == len(lags) else None


@transaction.atomic
def _recount(workflow_id: UUID) -> None:
    """Counts a projection afresh. A foreign event keeps its receipt, so that it is not counted if it comes again."""
    inbox.lock_projections([workflow_id])
    receipts = _receipts().filter(workflow=workflow_id)
    receipts.exclude(event_id__in=Event.objects.filter(workflow=workflow_id).values("id")).update(workflow=None)
    projection = Projection(workflow_id=workflow_id)
    for receipt in receipts:
        projection.count(receipt)
    inbox.save_projections([projection])


def _tally(count: int, last_type: str | None) -> str:
    return f"{count} events, ending in {last_type}" if count else "no events"


def _receipts() -> QuerySet[Receipt]:
    return Receipt.objects.filter(consumer=topics.CONSUMER_GROUP)


def _any(rows: QuerySet[Any]) -> Subquery:
    """A key, or None. Given `Exists`, PostgreSQL would hash the whole table for every page."""
    return Subquery(rows.order_by().values("pk")[:1])


def _aggregate(rows: QuerySet[Any], owner: str, total: Count | Sum) -> Coalesce:
    """The total over those rows that belong to the outer query's row."""
    mine = rows.filter(**{owner: OuterRef("pk")}).order_by().values(owner)
    return Coalesce(Subquery(mine.annotate(total=total).values("total")), 0)


def _paged(rows: QuerySet[Any], *columns: str, **computed: Any) -> Iterator[Any]:
    rows = rows.annotate(**computed).order_by("pk").values_list("pk", *columns, *computed, named=True)
    page = list(rows[:PAGE])
    while page:
        yield from page
        page = list(rows.filter(pk__gt=page[-1].pk)[:PAGE])
