"""The one event that every trade becomes, whichever way it arrived."""

from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b, sha256
from typing import Any

import msgspec

from bunkerflow.contract import jsontext

SCHEMA_VERSION = 1

TONNE_PLACES = Decimal("0.001")
PRICE_PLACES = Decimal("0.0001")
CENTS = Decimal("0.01")


class Channel(StrEnum):
    API = "Api"
    BATCH = "Batch"
    STREAM = "Stream"
    FILE = "File"


class EventType(StrEnum):
    RECORDED = "bunker.trade.recorded"
    AMENDED = "bunker.trade.amended"
    CANCELLED = "bunker.trade.cancelled"


class Payload(msgspec.Struct, frozen=True, rename="camel", gc=False):
    trade_reference: str
    vessel_imo: str
    port: str
    product: str
    quantity_mt: Decimal
    price_usd_per_mt: Decimal
    counterparty: str
    traded_at_utc: datetime
    total_usd: Decimal

    def to_json(self) -> dict[str, Any]:
        return {
            "tradeReference": self.trade_reference,
            "vesselImo": self.vessel_imo,
            "port": self.port,
            "product": self.product,
            "quantityMt": _without_trailing_zeros(self.quantity_mt),
            "priceUsdPerMt": _without_trailing_zeros(self.price_usd_per_mt),
            "counterparty": self.counterparty,
            "tradedAtUtc": _iso(self.traded_at_utc),
            "totalUsd": _without_trailing_zeros(self.total_usd),
        }


class Event(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """One revision of one trade. A cancellation has no payload."""

    event_id: str
    event_type: EventType
    schema_version: int
    source_system: str
    source_record_id: str
    revision: int
    channel: Channel
    occurred_at_utc: datetime
    ingested_at_utc: datetime
    payload: Payload | None = None

    @classmethod
    def of(
        cls,
        source: str,
        record_id: str,
        revision: int,
        payload: Payload | None,
        channel: Channel,
        ingested_at: datetime,
    ) -> "Event":
        if payload is None:
            kind, occurred_at = EventType.CANCELLED, ingested_at
        else:
            kind = EventType.RECORDED if revision == 1 else EventType.AMENDED
            occurred_at = payload.traded_at_utc
        identity = event_id(source, record_id, revision)
        return cls(
            identity,
            kind,
            SCHEMA_VERSION,
            source,
            record_id,
            revision,
            channel,
            occurred_at,
            ingested_at,
            payload,
        )

    @property
    def deduplication_key(self) -> str:
        return deduplication_key(self.source_system, self.source_record_id, self.revision)

    def to_json(self) -> dict[str, Any]:
        return {
            "eventId": self.event_id,
            "eventType": self.event_type,
            "schemaVersion": self.schema_version,
            "sourceSystem": self.source_system,
            "sourceRecordId": self.source_record_id,
            "revision": self.revision,
            "channel": self.channel,
            "occurredAtUtc": _iso(self.occurred_at_utc),
            "ingestedAtUtc": _iso(self.ingested_at_utc),
            "payload": self.payload and self.payload.to_json(),
            "deduplicationKey": self.deduplication_key,
        }

    def encode(self) -> bytes:
        return jsontext.dumps(self.to_json())


decode_event = msgspec.json.Decoder(Event).decode


def deduplication_key(source: str, record_id: str, revision: int) -> str:
    """Unique per revision, because a source has no colon in it and a record id no line break."""
    return f"{source}:{record_id}" if revision == 1 else f"{source}:{record_id}\n{revision}"


def event_id(source: str, record_id: str, revision: int) -> str:
    """`str(UUID(bytes_le=sha256(key).digest()[:16]))`, at a third of the cost of building the UUID."""
    raw = sha256(deduplication_key(source, record_id, revision).encode()).digest()
    return f"{raw[3::-1].hex()}-{raw[5:3:-1].hex()}-{raw[7:5:-1].hex()}-{raw[8:10].hex()}-{raw[10:16].hex()}"


def content_digest(payload: Payload | None) -> bytes:
    """Equal for equal content, however it was spelled or stored. Stored with each revision: never change it."""
    if payload is None:
        content = "cancelled"
    else:
        content = (
            f"{payload.trade_reference}\n{payload.vessel_imo}\n{payload.port}\n{payload.product}\n"
            f"{payload.quantity_mt.quantize(TONNE_PLACES)!s}\n{payload.price_usd_per_mt.quantize(PRICE_PLACES)!s}\n"
            f"{payload.counterparty}\n{_iso(payload.traded_at_utc)}\n{payload.total_usd.quantize(CENTS)!s}"
        )
    return blake2b(content.encode(), digest_size=16).digest()


@lru_cache(maxsize=16_384)
def _iso(moment: datetime) -> str:
    """Cached, since a trade's time is written three times, and that is slow."""
    return moment.astimezone(UTC).isoformat()


def _without_trailing_zeros(amount: Decimal) -> msgspec.Raw:
    digits = str(amount)
    return msgspec.Raw(digits.rstrip("0").rstrip(".") if "." in digits else digits)
