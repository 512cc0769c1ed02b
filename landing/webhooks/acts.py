"""What an operator can do about a webhook. The sender does the sending, so the console needs no secret."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from bunkerflow.audit import trail
from ingestion import config
from landing import changes
from landing.webhooks import messages
from landing.webhooks.messages import Message
from landing.webhooks.models import Endpoint


class Refused(Exception):
    """Nothing was changed."""


@transaction.atomic
def send_test(endpoint: Endpoint, actor: str) -> None:
    text = f"BunkerFlow: a test of the webhook {endpoint.name}."
    messages.enqueue(endpoint, [Message.of("bunker.test", timezone.now(), {"text": text})])
    _resume(endpoint, actor, "test")


@transaction.atomic
def retry(endpoint: Endpoint, actor: str) -> None:
    _resume(endpoint, actor, "retry")
    endpoint.waiting.exclude(not_before=None).update(not_before=timezone.now())


@transaction.atomic
def replay_message(endpoint: Endpoint, entry_id: int, actor: str) -> None:
    entry = endpoint.entries.exclude(published_at=None).filter(id=entry_id).first()
    if not (entry and entry.bodies):
        raise Refused("That message is still waiting, is damaged, or has been pruned.")
    messages.enqueue(endpoint, [message := Message(*entry.bodies)])
    _resume(endpoint, actor, "replay", after={"message": message.id})


@transaction.atomic
def skip_message(endpoint: Endpoint, entry_id: int, actor: str) -> None:
    """Gives up on a message. It can still be replayed until it is pruned."""
    _resume(endpoint, actor, "skip", after={"entry": entry_id})
    if not endpoint.waiting.filter(id=entry_id).update(published_at=timezone.now(), last_error=f"Skipped by {actor}."):
        raise Refused("That message is no longer waiting.")


def replay_trades(endpoint: Endpoint, since: datetime, actor: str) -> None:
    """Sends every event that has landed since then, also from before the webhook was added."""
    if not endpoint.position:
        raise Refused("This webhook takes no trades.")
    if not (start := changes.before(since)):
        raise Refused("Nothing has landed since then.")
    with transaction.atomic():
        reached = changes.Position.parse(endpoint.row.select_for_update().get().position)
        endpoint.row.update(position=str(min(start, reached)))  # to go forward would pass over events
        _resume(endpoint, actor, "replay", after={"since": since.isoformat()})


@transaction.atomic
def forget(endpoint: Endpoint, actor: str) -> None:
    """Drops a removed webhook's place and messages. Under the same name, it would begin anew."""
    if endpoint.name in config.current().webhooks:
        raise Refused("Take it out of the configuration first.")
    trail.record(actor, "forget", f"webhook {endpoint.name}", before={"waiting": endpoint.waiting.count()})
    endpoint.row.delete()
    endpoint.entries.delete()


def _resume(endpoint: Endpoint, actor: str, action: str, after: Any = None) -> None:
    endpoint.row.update(paused_until=None)
    trail.record(actor, action, f"webhook {endpoint.name}", after=after)
