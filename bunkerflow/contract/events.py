"""The one event that every trade becomes, whichever way it arrived."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from hashlib import blake2b, sha256
from typing import Any

import msgspec

from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import FIELDS, Payload, as_text, iso

SCHEMA_VERSION = 1
DOCUMENT_SCHEMA_VERSION = 2
"""That of an event whose payload has `document`. A cancellation has no payload, and every reader must get it."""
CANCELLED_CONTENT = "cancelled"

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
            DOCUMENT_SCHEMA_VERSION if payload and payload.document else SCHEMA_VERSION,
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
            **({"document": self.payload.document} if self.payload and self.payload.document else {}),
            "sourceSystem": self.source_system,
            "sourceRecordId": self.source_record_id,
            "revision": self.revision,
            "channel": self.channel,
            "occurredAtUtc": iso(self.occurred_at_utc),
            "ingestedAtUtc": iso(self.ingested_at_utc),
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
    content = CANCELLED_CONTENT
    if payload:
        values = list(zip(FIELDS, msgspec.structs.astuple(payload), strict=True))
        required = ["" if value is None else as_text(field, value) for field, value in values if field.required]
        optional = [
            f"{each.name}={as_text(each, value)}" for each, value in values if not each.required and value is not None
        ]
        content = "\n".join(required + optional)
    return blake2b(content.encode(), digest_size=16).digest()
