"""Reads an event from a message that anyone with a key may have sent.

Whatever passes here fits the query store and the lake. One that did not would fail its whole batch, for ever, and
look like an outage. The configurable rules are not applied again: they may have changed since the trade was accepted.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.events import SCHEMA_VERSION, Event, Payload, decode_event
from bunkerflow.contract.problems import Problem, quote
from ingestion.pipeline import amounts, identity, text
from ingestion.pipeline.codes import BadValue

INVALID_EVENT = "invalid_event"
UNKNOWN_SCHEMA_VERSION = "unknown_schema_version"

_LARGEST_BYTES = 256 * 1024
_LAST_REVISION = 2**31 - 1
# As far as the configuration can widen the ranges.
_MOST_TONNES, _MOST_USD_PER_TONNE = 1_000_000, 100_000
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


class Unreadable(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


def read_event(body: bytes, labelled_version: str = "") -> Event:
    """Raises `Unreadable`, and nothing else. `labelled_version` is the message's property, if it has one."""
    if labelled_version:
        _check_version(labelled_version)
    sent = _decode(body)
    source = _checked("sourceSystem", _source, sent.source_system)
    record_id = _checked("sourceRecordId", _text, sent.source_record_id)
    _require(0 < sent.revision <= _LAST_REVISION, "revision", f"It must be from 1 to {_LAST_REVISION:,}.")
    ingested_at = _checked("ingestedAtUtc", _time, sent.ingested_at_utc)
    event = Event.of(
        source, record_id, sent.revision, sent.payload and _payload(sent.payload), sent.channel, ingested_at
    )
    _require(sent.event_id == event.event_id, "eventId", f"This source, record and revision have {event.event_id}.")
    _require(sent.event_type == event.event_type, "eventType", f"This payload and revision make {event.event_type}.")
    return replace(event, occurred_at_utc=_checked("occurredAtUtc", _time, sent.occurred_at_utc))


def _decode(body: bytes) -> Event:
    _require(len(body) <= _LARGEST_BYTES, "", f"The message has {len(body):,} bytes; the limit is 256 KiB.")
    try:
        document = jsontext.loads(body)
        # Before the shape, which another version is free to change.
        if isinstance(document, dict) and isinstance(version := document.get("schemaVersion"), str):
            _check_version(version)
        return decode_event(body)
    except jsontext.JsonError as error:
        raise Unreadable(error.problem) from None
    except (msgspec.MsgspecError, ValueError, ArithmeticError) as error:
        raise Unreadable(Problem("", INVALID_EVENT, f"This is not an event: {str(error)[:200]!r}")) from None


def _check_version(version: str) -> None:
    if version != str(SCHEMA_VERSION):
        message = f"The schema version is {quote(version)}; this release reads {SCHEMA_VERSION}."
        raise Unreadable(Problem("schemaVersion", UNKNOWN_SCHEMA_VERSION, message))


def _payload(sent: Payload) -> Payload:
    quantity = _checked("quantityMt", _amount, sent.quantity_mt, _MOST_TONNES, 3)
    price = _checked("priceUsdPerMt", _amount, sent.price_usd_per_mt, _MOST_USD_PER_TONNE, 4)
    total = amounts.total_usd(quantity, price)
    _require(sent.total_usd.is_finite() and sent.total_usd == total, "totalUsd", f"Quantity times price is {total}.")
    return Payload(
        _checked("tradeReference", _text, sent.trade_reference),
        _checked("vesselImo", _text, sent.vessel_imo),
        _checked("port", _text, sent.port),
        _checked("product", _text, sent.product),
        quantity,
        price,
        _checked("counterparty", _text, sent.counterparty),
        _checked("tradedAtUtc", _time, sent.traded_at_utc),
        total,
    )


def _require(holds: bool, field: str, message: str) -> None:
    if not holds:
        raise Unreadable(Problem(field, INVALID_EVENT, message))


def _checked(field: str, check: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return check(*arguments)
    except BadValue as error:
        raise Unreadable(Problem(field, INVALID_EVENT, str(error))) from None


def _source(name: str) -> str:
    if identity.source_name(name) != name:
        raise BadValue(INVALID_EVENT, f"{quote(name)} must be trimmed and in lower case.")
    return name


def _text(value: str) -> str:
    if not value or text.read_text(value) != value:
        raise BadValue(INVALID_EVENT, f"{quote(value)} is blank, or has space around it.")
    return value


def _amount(value: Decimal, most: int, places: int) -> Decimal:
    if not (value.is_finite() and 0 < value <= most and value == round(value, places)):
        message = f"{quote(str(value))} must be above 0 and at most {most:,}, with at most {places} decimal places."
        raise BadValue(INVALID_EVENT, message)
    return round(value, places)


def _time(moment: datetime) -> datetime:
    if moment.tzinfo is None or not _EARLIEST <= moment < _LATEST:
        raise BadValue(INVALID_EVENT, f"{moment.isoformat()} must have an offset, and lie between 1970 and 2200.")
    return moment.astimezone(UTC)
