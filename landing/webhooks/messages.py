"""A webhook's messages. Each is an outbox entry of its own, since each is a request that can fail alone."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import iso
from bunkerflow.database import blobs
from bunkerflow.messaging.models import OutboxEntry
from landing.webhooks.models import Endpoint

# An endpoint that is down, or a million trades behind, must neither fill the outbox nor keep its alerts waiting.
_MOST_QUEUED = 500


class Message(NamedTuple):
    body: bytes

    @classmethod
    def of(cls, type: str, moment: datetime, data: Mapping[str, Any]) -> "Message":
        return cls(jsontext.dumps({"type": type, "timestamp": iso(moment), "data": data}))

    @property
    def id(self) -> str:
        """Equal exactly for repeats. An event's own id is not: after a restore it can name other content."""
        return f"msg_{digest(self.body)}"

    @property
    def text(self) -> str:
        """One line for a person."""
        content = jsontext.loads(self.body)
        data = content["data"]
        return str(data.get("text") or f"{content['type']} {data.get('deduplicationKey') or data['id']}")


def enqueue(endpoint: Endpoint, messages: Iterable[Message]) -> None:
    """Call this in the transaction that records what the endpoint has been told."""
    OutboxEntry.objects.bulk_create(
        OutboxEntry(destination=endpoint.destination, messages=blobs.pack([each.body]), message_count=1)
        for each in messages
    )


def room(endpoint: Endpoint) -> int:
    """How many more trades or breaks may be queued now."""
    return max(0, _MOST_QUEUED - endpoint.waiting.filter(not_before=None).count())


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=16).hexdigest()
