"""What waits at each stage between a source and the lake."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Min, QuerySet, Sum
from django.utils import timezone

from bunkerflow.messaging import destinations
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.streams import lag
from landing.models import Landing

# The limits at which the shipped alerts fire.
_OUTBOX_PATIENCE = timedelta(minutes=5)
_LAKE_PATIENCE = _KAFKA_PATIENCE = timedelta(minutes=2)
_MOST_KAFKA_LAG = 10_000


class Backlog(NamedTuple):
    waiting: int
    since: datetime | None
    is_late: bool
    trouble: str = ""


def outbox() -> Backlog:
    """That of the brokers. A webhook's backlog holds up no trade."""
    waiting = OutboxEntry.objects.filter(published_at=None, destination__in=destinations.registered)
    return of_entries(waiting, _OUTBOX_PATIENCE)


def of_entries(entries: QuerySet[OutboxEntry], patience: timedelta) -> Backlog:
    found = entries.aggregate(messages=Sum("message_count"), since=Min("created_at"))
    error = entries.exclude(last_error="").order_by("id").values_list("last_error", flat=True).first()
    return Backlog(found["messages"] or 0, found["since"], _is_older(found["since"], patience), error or "")


def lake() -> Backlog:
    found = Landing.unwritten().aggregate(events=Sum("event_count"), since=Min("landed_at"))
    return Backlog(found["events"] or 0, found["since"], _is_older(found["since"], _LAKE_PATIENCE))


def kafka() -> Backlog | None:
    """None without Kafka. Consumers measure the lag, so a figure that nobody renews is itself the trouble."""
    if not (lags := lag.current()):
        return None
    unread = sorted(
        {each.topic for each in lags if not each.measured_at or _is_older(each.measured_at, _KAFKA_PATIENCE)}
    )
    behind = sum(each.messages for each in lags)
    trouble = f"No consumer is reading {', '.join(unread)}." if unread else ""
    return Backlog(behind, None, bool(unread) or behind > _MOST_KAFKA_LAG, trouble)


def _is_older(moment: datetime | None, age: timedelta) -> bool:
    return moment is not None and timezone.now() - moment > age
