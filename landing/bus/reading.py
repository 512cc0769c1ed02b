"""Reads an event from a message, which may be damaged, or sent by anyone with a key.

Whatever passes here fits the query store and the lake. One that did not would fail its whole batch, for ever, and
look like an outage. The pipeline's rules are not applied again: they may have changed since the trade was accepted.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_HALF_EVEN, Decimal

import msgspec

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import CENTS, PRICE_PLACES, SCHEMA_VERSION, TONNE_PLACES, Event, decode_event
from bunkerflow.contract.fields import Payload
from bunkerflow.contract.problems import Problem, quote
from bunkerflow.messaging.transports import UNKNOWN_SCHEMA_VERSION, Unreadable

INVALID_EVENT = "invalid_event"

_LARGEST_BYTES = 256 * 1024
_LAST_REVISION = 2**31 - 1
# Text is indexed, and PostgreSQL limits an index's row to some 2,700 bytes.
_LONGEST_TEXT = 200
# As far as the configuration can widen the ranges.
_MOST_TONNES, _MOST_USD_PER_TONNE = Decimal(1_000_000), Decimal(100_000)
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
    return _fit(sent) if sent.schema_version == SCHEMA_VERSION else read_event(body)


def events_in(bodies: Iterable[bytes]) -> Iterator[Event]:
    """Yields the events of those of the outbox's messages that can be read."""
    for body in bodies:
        with suppress(Unreadable):
            yield read_queued(body)


def _check_version(version: str) -> None:
    if version != str(SCHEMA_VERSION):
        message = f"The schema version is {quote(version)}; this release reads {SCHEMA_VERSION}."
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
    if sent.occurred_at_utc == event.occurred_at_utc:
        return event
    return msgspec.structs.replace(event, occurred_at_utc=_time("occurredAtUtc", sent.occurred_at_utc))


def _payload(sent: Payload) -> Payload:
    quantity = _amount("quantityMt", sent.quantity_mt, _MOST_TONNES, TONNE_PLACES)
    price = _amount("priceUsdPerMt", sent.price_usd_per_mt, _MOST_USD_PER_TONNE, PRICE_PLACES)
    total = (quantity * price).quantize(CENTS, ROUND_HALF_EVEN)
    if not (sent.total_usd.is_finite() and sent.total_usd == total):
        raise _invalid("totalUsd", f"Quantity times price is {total}.")
    return Payload(
        _text("tradeReference", sent.trade_reference),
        _text("vesselImo", sent.vessel_imo),
        _text("port", sent.port),
        _text("product", sent.product),
        quantity,
        price,
        _text("counterparty", sent.counterparty),
        _time("tradedAtUtc", sent.traded_at_utc),
        total,
    )


def _text(field: str, value: str) -> str:
    if 0 < len(value) <= _LONGEST_TEXT and "\0" not in value:
        return value
    raise _invalid(field, f"{quote(value)} must have 1 to {_LONGEST_TEXT} characters, none of them U+0000.")


def _amount(field: str, value: Decimal, most: Decimal, step: Decimal) -> Decimal:
    if value.is_finite() and 0 < value <= most and (stored := value.quantize(step)) == value:
        return stored
    raise _invalid(field, f"{quote(str(value))} must be above 0 and at most {most:,}, in steps of {step}.")


def _time(field: str, moment: datetime) -> datetime:
    if moment.tzinfo is not None and _EARLIEST <= moment < _LATEST:
        return moment.astimezone(UTC)
    raise _invalid(field, f"{moment.isoformat()} must have an offset, and lie between 1970 and 2200.")


def _invalid(field: str, message: str) -> Unreadable:
    return Unreadable(Problem(field, INVALID_EVENT, message))
