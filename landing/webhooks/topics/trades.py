"""Every landed event, read from the changes as any client would."""

from django.db import transaction
from django.db.models import Sum

from landing import changes
from landing.webhooks import messages
from landing.webhooks.messages import Message
from landing.webhooks.models import Endpoint


def queue(endpoint: Endpoint) -> bool:
    if not (room := messages.room(endpoint)):
        return False
    rows, position = changes.read(changes.Position.parse(endpoint.position), room)
    if str(position) == endpoint.position:
        return False
    events = [row.to_event() for row in rows]
    news = [Message.of(each.event_type, each.ingested_at_utc, each.to_json()) for each in events]
    with transaction.atomic():
        if endpoint.row.filter(position=endpoint.position).update(position=str(position)):
            messages.enqueue(endpoint, news)
    return len(rows) == room


def unqueued(endpoint: Endpoint) -> int:
    """Counts the landed events that have yet to be queued."""
    position = changes.Position.parse(endpoint.position)
    # In this order, a landing that is listed meanwhile is counted twice rather than never.
    ahead = [changes.FOLLOWER.waiting(), changes.landings_after(position)]
    total: int = sum(each.aggregate(all=Sum("event_count", default=0))["all"] for each in ahead)
    begun = ahead[1].filter(id=position.landing_id).first()
    return total - (begun.events.filter(position.behind).count() if begun else 0)
