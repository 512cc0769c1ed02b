"""Checks an order event as it leaves the outbox. The inbox is more lenient, since others may write to its topics."""

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.messaging.transports import UNKNOWN_SCHEMA_VERSION, Unreadable
from bunkerflow.orders.workflow import json_values, topics

_VERSION = ".v1"


def read(body: bytes) -> bytes:
    """Returns the body as it is, or raises `Unreadable`."""
    try:
        event = json_values.read(body)
    except jsontext.JsonError as error:
        raise Unreadable(error.problem) from None
    try:
        kind = event["eventType"]
        if not kind.endswith(_VERSION):
            message = f"The type is {quote(kind)}; this release reads those that end in {_VERSION}."
            raise Unreadable(Problem("eventType", UNKNOWN_SCHEMA_VERSION, message))
        is_addressed = event["eventId"] and event["workflowId"] and topics.route(body)
    except (LookupError, TypeError, AttributeError, ValueError):
        is_addressed = False
    if not is_addressed:
        raise Unreadable(Problem("", "invalid_event", "This is not an order event: it lacks its id, type or key."))
    return body
