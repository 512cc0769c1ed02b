"""Reads an event from a message, which may be damaged, or sent by anyone with a key.

Whatever passes here fits the query store and the lake. One that did not would fail its whole batch, for ever, and
look like an outage. The pipeline's rules are not applied again: they may have changed since the trade was accepted.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_EVEN, Decimal
from typing import Any

import msgspec

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import CENTS, DOCUMENT_SCHEMA_VERSION, SCHEMA_VERSION, Event, decode_event
from bunkerflow.contract.fields import CHOICES, DIGITS, FIELDS, NEEDED, REQUIRED, Document, Field, Kind, Payload
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.messaging.transports import UNKNOWN_SCHEMA_VERSION, Unreadable

INVALID_EVENT = "invalid_event"

_LARGEST_BYTES = 256 * 1024
_LAST_REVISION = 2**31 - 1
# Text is indexed, and PostgreSQL limits an index's row to some 2,700 bytes.
_LONGEST_TEXT = 200
# As far as the configuration can widen the ranges.
_MOST = {Kind.TONNES: Decimal(1_000_000), Kind.PRICE: Decimal(100_000)}
_VERSIONS = SCHEMA_VERSION, DOCUMENT_SCHEMA_VERSION
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
_NOT_DECODED = (msgspec.MsgspecError, ValueError, ArithmeticError, RecursionError)


def read_event(body: bytes, labelled_version: str = "") -> Event:
    """Raises `Unreadable`, and nothing else. `labelled_version` is the message's property, if it has one."""
    if labelled_version:
        _check_version(labelled_version)
    if len(body) > _LARGEST_BYTES:
        raise _invalid("", f"The message has {len(body):,} bytes; the limit is 256 KiB.")
    try:
        document = jsontext.loads(body)
    except jsontext.JsonError as error:
        raise Unreadable(error.problem) from None
    # Before the shape, which another version is free to change.
    if isinstance(document, dict) and isinstance(version := document.get("schemaVersion"), str):
        _check_version(version)
    try:
        sent = decode_event(body)
    except _NOT_DECODED as error:
        raise _invalid("", f"This is not an event: {str(error)[:200]!r}") from None
    return _fit(sent)


def read_queued(body: bytes) -> Event:
    """Reads an event from the outbox, where no stranger writes: a sound message is parsed only once."""
    try:
        sent = decode_event(body)
    except _NOT_DECODED:
        return read_event(body)  # which names the cause
    return _fit(sent) if sent.schema_version in _VERSIONS else read_event(body)


def events_in(bodies: Iterable[bytes]) -> Iterator[Event]:
    """Yields the events of those of the outbox's messages that can be read."""
    for body in bodies:
        with suppress(Unreadable):
            yield read_queued(body)


def _check_version(version: str) -> None:
    if version not in map(str, _VERSIONS):
        message = f"The schema version is {quote(version)}; this release reads {' and '.join(map(str, _VERSIONS))}."
        raise Unreadable(Problem("schemaVersion", UNKNOWN_SCHEMA_VERSION, message))


def _fit(sent: Event) -> Event:
    if not 0 < sent.revision <= _LAST_REVISION:
        raise _invalid("revision", f"It must be from 1 to {_LAST_REVISION:,}.")
    event = Event.of(
        _text("sourceSystem", sent.source_system),
        _text("sourceRecordId", sent.source_record_id),
        sent.revision,
        sent.payload and _payload(sent.payload),
        sent.channel,
        _time("ingestedAtUtc", sent.ingested_at_utc),
    )
    if sent.event_id != event.event_id:
        raise _invalid("eventId", f"This source, record and revision have {event.event_id}.")
    if sent.event_type != event.event_type:
        raise _invalid("eventType", f"This payload and revision make {event.event_type}.")
    if sent.payload and sent.schema_version != event.schema_version:
        raise _invalid("schemaVersion", f"Version {DOCUMENT_SCHEMA_VERSION}, and no other, has document.")
    if sent.occurred_at_utc == event.occurred_at_utc:
        return event
    return msgspec.structs.replace(event, occurred_at_utc=_time("occurredAtUtc", sent.occurred_at_utc))


def _payload(sent: Payload) -> Payload:
    """Version 1 has only the required fields: any other member means nothing there."""
    given = zip(FIELDS if sent.document else REQUIRED, msgspec.structs.astuple(sent), strict=False)
    payload = Payload(*[_value(field, value, sent.document) for field, value in given])
    quantity, price = payload.quantity_mt, payload.price_usd_per_mt
    total = None if quantity is None or price is None else (quantity * price).quantize(CENTS, ROUND_HALF_EVEN)
    if payload.total_usd != total:
        raise _invalid("totalUsd", f"Quantity times price is {total}.")
    return payload


def _value(field: Field, value: Any, document: str | None) -> Any:
    if value is None:
        if field.name in NEEDED.get(document or "", ()):
            raise _invalid(field.name, "It must have a value.")
        return None
    if isinstance(value, str):
        if field.kind in CHOICES and value not in CHOICES[field.kind]:
            raise _invalid(field.name, f"{quote(value)} must be one of {', '.join(CHOICES[field.kind])}.")
        return _text(field.name, value)
    if isinstance(value, Decimal):
        return _amount(field, value, is_signed=document == Document.INVOICE)
    return _time(field.name, value) if isinstance(value, datetime) else _date(field.name, value)


def _text(field: str, value: str) -> str:
    if 0 < len(value) <= _LONGEST_TEXT and "\0" not in value:
        return value
    raise _invalid(field, f"{quote(value)} must have 1 to {_LONGEST_TEXT} characters, none of them U+0000.")


def _amount(field: Field, value: Decimal, *, is_signed: bool) -> Decimal:
    digits, places = DIGITS[field.kind]
    step = field.step or CENTS
    most = _MOST.get(field.kind) or 10 ** (digits - places) - step
    least = -most if is_signed else step if field.kind in _MOST else 0
    if value.is_finite() and least <= value <= most and (stored := value.quantize(step)) == value:
        return stored or abs(stored)
    raise _invalid(field.name, f"{quote(str(value))} must be from {least:,} to {most:,}, in steps of {step}.")


def _date(field: str, day: date) -> date:
    if _EARLIEST.date() <= day < _LATEST.date():
        return day
    raise _invalid(field, f"{day} must lie between 1970 and 2200.")


def _time(field: str, moment: datetime) -> datetime:
    if moment.tzinfo is not None and _EARLIEST <= moment < _LATEST:
        return moment.astimezone(UTC)
    raise _invalid(field, f"{moment.isoformat()} must have an offset, and lie between 1970 and 2200.")


def _invalid(field: str, message: str) -> Unreadable:
    return Unreadable(Problem(field, INVALID_EVENT, message))
