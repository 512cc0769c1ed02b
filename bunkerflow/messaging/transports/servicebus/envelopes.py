"""The id and the properties that a body travels under."""

from hashlib import sha256
from typing import Any

import msgspec
from azure.servicebus import ServiceBusMessage

from bunkerflow import tracing
from bunkerflow.messaging.transports import Message
from bunkerflow.messaging.transports.servicebus import SCHEMA_VERSION_PROPERTY

_JSON = "application/json"


class _Heading(msgspec.Struct, rename="camel"):
    event_id: str
    event_type: str
    schema_version: int
    source_system: str
    channel: str
    deduplication_key: str


_heading = msgspec.json.Decoder(_Heading).decode


def event(message: Message) -> ServiceBusMessage:
    """Wraps an event for the topic.

    A retry keeps its id, so the topic drops the repeat. A resend must not be dropped, so it gets another.
    """
    heading = _heading(message.body)
    return ServiceBusMessage(
        message.body,
        message_id=f"{heading.event_id}:{message.resend_token}" if message.resend_token else heading.event_id,
        subject=heading.event_type,
        correlation_id=heading.deduplication_key,
        content_type=_JSON,
        application_properties={
            "sourceSystem": heading.source_system,
            "channel": heading.channel,
            SCHEMA_VERSION_PROPERTY: heading.schema_version,
            **_trace(message),
        },
    )


def notice(message: Message) -> ServiceBusMessage:
    """Wraps a dead letter's notice for its queue.

    The id is the body's, not the trade's, so a reader can drop a repeat and still see a second rejection.
    """
    message_id, properties = sha256(message.body).hexdigest()[:32], _trace(message) or None
    return ServiceBusMessage(message.body, message_id=message_id, content_type=_JSON, application_properties=properties)


def _trace(message: Message) -> dict[Any, Any]:
    """Azure's own SDKs look for the parent under `Diagnostic-Id`."""
    headers = tracing.to_headers(message.trace)
    return headers and headers | {"Diagnostic-Id": headers["traceparent"]}
