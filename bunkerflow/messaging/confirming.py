"""Keeps an entry unpublished after it was sent, for as long as a subscription's filter may have dropped part of it.

A send that matches no rule succeeds, and a key that may only send cannot read the rules. So the proof is arrival.
Until then one message is sent again now and then, and once any has got through, all that are missing.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from bunkerflow.database import portions
from bunkerflow.messaging import outbox
from bunkerflow.messaging.models import OutboxEntry
from bunkerflow.messaging.transports import Message

Arrivals = Callable[[list[bytes]], dict[bytes, bool]]
"""Of some bodies, gives those that a filter may drop, each with whether it has arrived."""

PATIENCE = timedelta(seconds=15)
_MOST_PATIENCE = 4
_MESSAGES_AT_A_TIME, _ENTRIES_AT_A_TIME = 10_000, 500
UNCONFIRMED = (
    "Events of schema version 2 were sent and have not landed. Either nothing reads the subscription, or its filter "
    "drops them: it must admit schemaVersion 2. They are sent again until they land."
)


def unconfirmed(destination: str) -> QuerySet[OutboxEntry]:
    return outbox.waiting(destination).exclude(sent_at=None)


def overdue(destination: str, arrivals: Arrivals) -> Iterator[tuple[OutboxEntry, list[Message]]]:
    """Marks the entries that have arrived as published, and yields what is to be sent again. Then call `sent_again`."""
    portion = portions.first(
        unconfirmed(destination), "message_count", total=_MESSAGES_AT_A_TIME, rows=_ENTRIES_AT_A_TIME
    )
    bodies = {entry: entry.bodies for entry in unconfirmed(destination).filter(id__in=portion.ids)}
    arrived = arrivals([body for each in bodies.values() for body in each])
    missing = {entry: [body for body in each if not arrived.get(body, True)] for entry, each in bodies.items()}
    done = [entry.pk for entry in missing if not missing[entry]]
    OutboxEntry.objects.filter(id__in=done).update(published_at=F("sent_at"), last_error="")

    is_open = any(arrived.values())
    for entry in (each for each in missing if missing[each]):
        if entry.sent_at and entry.sent_at + PATIENCE * min(entry.attempts, _MOST_PATIENCE) <= timezone.now():
            token = f"{entry.pk}.{entry.attempts}"
            yield entry, [Message(body, token) for body in missing[entry][: None if is_open else 1]]
        if not is_open:
            return


def sent_again(entry: OutboxEntry) -> None:
    changes = {"sent_at": timezone.now(), "attempts": F("attempts") + 1, "last_error": UNCONFIRMED}
    OutboxEntry.objects.filter(id=entry.pk).update(**changes)
