"""Consumes order events. A message's receipt and its effect on the projection commit together, so it counts once."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from bunkerflow import tracing
from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.database import sql
from bunkerflow.messaging import dead_letters
from bunkerflow.messaging.models import DeadLetter
from bunkerflow.messaging.replays import StillFailing
from bunkerflow.messaging.streams import StreamMessage, Subscription
from bunkerflow.orders.models import Event, Projection, Receipt
from bunkerflow.orders.workflow import failed_dispatches, json_values, topics

KIND = "order_event"

_LONGEST_TEXT = 200
_LONGEST_VERSION = 9


class Arrival(NamedTuple):
    body: bytes
    origin: str
    position: str = ""


class Rejection(NamedTuple):
    arrival: Arrival
    problem: Problem
    event_id: str = ""


def subscriptions() -> list[Subscription]:
    return [Subscription((topics.WORKFLOW_TOPIC, topics.RESOURCE_TOPIC), topics.CONSUMER_GROUP, from_kafka)]


def from_kafka(messages: list[StreamMessage]) -> None:
    """Consumes messages, a tombstone as null. The timestamp tells apart the offsets of a topic made again."""
    arrivals = [
        Arrival(
            b"null" if message.value is None else message.value,
            message.origin,
            f"{message.topic}/{message.partition}/{message.offset}/{message.timestamp}",
        )
        for message in messages
    ]
    with tracing.span(f"land {topics.DESTINATION}", (each.trace for each in messages), "consumer"):
        _receive(arrivals)


def from_loopback(bodies: list[bytes]) -> None:
    _receive([Arrival(body, "loopback") for body in bodies])


def replay(letter: DeadLetter, *, dry_run: bool) -> str:
    with transaction.atomic():
        rejections = _apply([Arrival(bytes(letter.raw), letter.origin, letter.context["position"])])
        transaction.set_rollback(dry_run)
    if rejections:
        raise StillFailing(rejections[0].problem)
    return "The event would be taken." if dry_run else "The event was taken."


def lock_projections(workflow_ids: Sequence[UUID]) -> None:
    sql.lock("order projections", map(str, workflow_ids))


def save_projections(projections: Sequence[Projection]) -> None:
    Projection.objects.bulk_create(
        projections,
        update_conflicts=True,
        unique_fields=["workflow"],
        update_fields=["event_count", "last_version", "last_event_type"],
    )


@transaction.atomic
def _receive(arrivals: list[Arrival]) -> None:
    dead_letters.record([_failure(rejection) for rejection in _apply(arrivals)])


def _apply(arrivals: list[Arrival]) -> list[Rejection]:
    rejections, readable = [], []
    for arrival in arrivals:
        try:
            readable.append((arrival, _receipt(arrival)))
        except jsontext.JsonError as error:
            rejections.append(Rejection(arrival, error.problem))

    receipts = [receipt for _, receipt in readable]
    sql.lock("order receipts", map(str, receipts))
    received = _received(receipts)
    # What was emitted here settles an id's content, so an altered copy loses even if it arrives first.
    emitted = dict(Event.objects.filter(id__among=[each.event_id for each in receipts]).values_list("id", "digest"))
    new = []
    for arrival, receipt in readable:
        key = receipt.event_id, receipt.position
        if receipt.event_id and emitted.get(receipt.event_id, received.get(key, receipt.digest)) != receipt.digest:
            message = f"The event {quote(receipt.event_id)} is already known, with other content."
            rejections.append(Rejection(arrival, Problem("eventId", "event_conflict", message), receipt.event_id))
        elif key not in received:
            received[key] = receipt.digest
            new.append(receipt)
    Receipt.objects.bulk_create(new)
    _project(new)
    return rejections


def _received(receipts: list[Receipt]) -> dict[tuple[str, str], str]:
    mine = Receipt.objects.filter(consumer=topics.CONSUMER_GROUP).values_list("event_id", "position", "digest")
    by_id = mine.filter(event_id__among=[each.event_id for each in receipts if each.event_id])
    positions = [each.position for each in receipts if each.position]
    by_position = mine.filter(event_id="", position__among=positions) if positions else mine.none()
    return {(event_id, position): digest for event_id, position, digest in [*by_id, *by_position]}


def _project(receipts: list[Receipt]) -> None:
    ids = [receipt.workflow_id for receipt in receipts if receipt.workflow_id]
    lock_projections(ids)
    projections = Projection.objects.in_bulk(ids)
    for receipt in receipts:
        if id := receipt.workflow_id:
            projections.setdefault(id, Projection(workflow_id=id)).count(receipt)
    save_projections(list(projections.values()))


def _receipt(arrival: Arrival) -> Receipt:
    """Reads an event, or raises `JsonError`. Only its id is checked, since others may write to these topics."""
    event = json_values.read(arrival.body)
    receipt = partial(Receipt, consumer=topics.CONSUMER_GROUP, digest=json_values.digest(event))
    if not isinstance(event, dict) or event.get("eventId") in (None, ""):
        return receipt(position=arrival.position)
    if not (event_id := _text(event["eventId"])):
        message = f"eventId must be printable text of at most {_LONGEST_TEXT} characters."
        raise jsontext.JsonError(Problem("eventId", "invalid_event_id", message))
    version = _text(event.get("version"))
    return receipt(
        event_id=event_id,
        event_type=_text(event.get("eventType")),
        version=int(version) if version.isdecimal() and len(version) <= _LONGEST_VERSION else 0,
        workflow_id=_uuid(event.get("workflowId")),
    )


def _uuid(value: Any) -> UUID | None:
    try:
        return UUID(_text(value))
    except ValueError:
        return None


def _text(value: Any) -> str:
    """Blank for anything that cannot be stored as a key."""
    return str(value) if isinstance(value, str) and len(value) <= _LONGEST_TEXT and value.isprintable() else ""


def _failure(rejection: Rejection) -> dead_letters.Failure:
    arrival, problem, event_id = rejection
    return dead_letters.Failure(
        kind=KIND,
        code=problem.code,
        problems=[problem],
        raw=arrival.body,
        source=failed_dispatches.SOURCE,
        record_id=event_id,
        origin=arrival.origin,
        context={"position": arrival.position},
    )
