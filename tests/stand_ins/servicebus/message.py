"""The AMQP 1.0 message format (part 3 of the specification), with Service Bus's annotations."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

from tests.stand_ins.servicebus.codec import Described, Reader, encode, symbol, timestamp, uint

BATCH_FORMAT = 0x80013700
SEQUENCE_NUMBER = symbol("x-opt-sequence-number")
ENQUEUED_TIME = symbol("x-opt-enqueued-time")
LOCKED_UNTIL = symbol("x-opt-locked-until")


class Section(IntEnum):
    HEADER = 0x70
    ANNOTATIONS = 0x72
    PROPERTIES = 0x73
    APPLICATION_PROPERTIES = 0x74
    DATA = 0x75
    VALUE = 0x77


def sections(payload: bytes) -> Iterator[Described]:
    reader = Reader(payload)
    while not reader.finished:
        yield reader.read()


@dataclass(frozen=True, slots=True)
class Message:
    """What a sender wrote, without the header and annotations, which are the broker's to set."""

    system_properties: list[Any]
    properties: dict[str, Any]
    body: list[Described]

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        parts = list(sections(payload))
        by_section = dict(parts)
        return cls(
            system_properties=by_section.get(Section.PROPERTIES) or [],
            properties=by_section.get(Section.APPLICATION_PROPERTIES) or {},
            body=[part for part in parts if part.descriptor >= Section.DATA],
        )

    @classmethod
    def parse_transfer(cls, payload: bytes, message_format: int) -> list[Self]:
        """A batch is an envelope with one whole message in each data section."""
        if message_format != BATCH_FORMAT:
            return [cls.parse(payload)]
        return [cls.parse(value) for section, value in sections(payload) if section == Section.DATA]

    @classmethod
    def reply_to(cls, request: Self, properties: dict[str, Any], value: Any = None) -> Self:
        only_correlation_id = [None, None, None, None, None, request.id]
        return cls(only_correlation_id, properties, [Described(Section.VALUE, value)])

    @property
    def id(self) -> Any:
        return self._system_property(0)

    @property
    def subject(self) -> str | None:
        return self._system_property(3)

    @property
    def correlation_id(self) -> Any:
        return self._system_property(5)

    @property
    def content_type(self) -> str | None:
        return self._system_property(6)

    @property
    def data(self) -> bytes:
        return b"".join(value for section, value in self.body if section == Section.DATA)

    @property
    def value(self) -> Any:
        return dict(self.body).get(Section.VALUE)

    def encode(self) -> bytes:
        parts = [Described(Section.PROPERTIES, self.system_properties)]
        if self.properties:
            parts.append(Described(Section.APPLICATION_PROPERTIES, self.properties))
        return b"".join(map(encode, parts + self.body))

    def _system_property(self, position: int) -> Any:
        return self.system_properties[position] if position < len(self.system_properties) else None


@dataclass(slots=True)
class Entry:
    """A message's stay in one queue."""

    message: Message
    sequence_number: int
    enqueued_at: float
    failed_deliveries: int = 0
    locked_until: float | None = None

    def encode(self) -> bytes:
        durable_with_delivery_count = [True, None, None, None, uint(self.failed_deliveries)]
        annotations = {SEQUENCE_NUMBER: self.sequence_number, ENQUEUED_TIME: timestamp(self.enqueued_at)}
        if self.locked_until is not None:
            annotations[LOCKED_UNTIL] = timestamp(self.locked_until)
        return (
            encode(Described(Section.HEADER, durable_with_delivery_count))
            + encode(Described(Section.ANNOTATIONS, annotations))
            + self.message.encode()
        )
