"""Links, and the session counters that their frames share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from tests.stand_ins.servicebus.codec import uint
from tests.stand_ins.servicebus.entities import Queue
from tests.stand_ins.servicebus.frames import Fields, Performative, pack
from tests.stand_ins.servicebus.message import Entry

UNLIMITED_WINDOW = uint(2**31 - 1)
SENDERS_CREDIT = 1000
TRANSFER_OVERHEAD_BYTES = 128


@dataclass
class Channel:
    """The wire below one session's links."""

    number: int
    write: Callable[[bytes], None]
    max_frame_bytes: int
    next_incoming_id: int
    next_outgoing_id: int = 0
    next_delivery_id: int = 0
    unsettled: dict[int, tuple[Queue, UUID]] = field(default_factory=dict)

    def send(self, performative: Performative, payload: bytes = b"", **fields: Any) -> None:
        self.write(pack(self.number, performative, payload, **fields))


class Link:
    def __init__(self, channel: Channel, handle: int, path: str) -> None:
        self.channel = channel
        self.handle = handle
        self.path = path
        self.credit = 0
        self.delivery_count = 0

    def announce_credit(self, drain: bool = False) -> None:
        self.channel.send(
            Performative.FLOW,
            next_incoming_id=uint(self.channel.next_incoming_id),
            incoming_window=UNLIMITED_WINDOW,
            next_outgoing_id=uint(self.channel.next_outgoing_id),
            outgoing_window=UNLIMITED_WINDOW,
            handle=uint(self.handle),
            delivery_count=uint(self.delivery_count),
            link_credit=uint(self.credit),
            drain=drain,
        )


class IncomingLink(Link):
    """A link on which the client sends."""

    def __init__(self, channel: Channel, handle: int, path: str, delivery_count: int) -> None:
        super().__init__(channel, handle, path)
        self.delivery_count = delivery_count
        self._frames: list[tuple[Fields, bytes]] = []

    def top_up_credit(self) -> None:
        if self.credit < SENDERS_CREDIT // 2:
            self.credit = SENDERS_CREDIT
            self.announce_credit()

    def assemble(self, transfer: Fields, payload: bytes) -> tuple[Fields, bytes] | None:
        """Once a delivery's last frame is in: the fields of its first, and the whole payload."""
        self._frames.append((transfer, payload))
        if transfer["more"]:
            return None
        frames, self._frames = self._frames, []
        self.delivery_count += 1
        self.credit -= 1
        self.top_up_credit()
        return frames[0][0], b"".join(part for _, part in frames)


class OutgoingLink(Link):
    """A link on which the client receives: a queue's messages, or replies to its requests."""

    queue: Queue | None = None
    deletes_on_delivery = False

    def consume(self, queue: Queue, deletes_on_delivery: bool) -> None:
        self.queue, self.deletes_on_delivery = queue, deletes_on_delivery
        queue.consumers.append(self)

    def stop_consuming(self) -> None:
        """Locks outlive the link: its messages come back only when those expire."""
        if self.queue:
            self.queue.consumers.remove(self)
            self.queue = None

    def grant(self, flow: Fields) -> None:
        # Deliveries that were on their way when the client wrote this frame use up part of its credit.
        in_flight = self.delivery_count - (flow["delivery_count"] or 0)
        self.credit = max(0, flow["link_credit"] - in_flight)
        if flow["drain"]:
            if self.queue:
                self.queue.dispatch()
            self.delivery_count += self.credit
            self.credit = 0
            self.announce_credit(drain=True)

    def deliver(self, entry: Entry, lock_token: UUID) -> None:
        if self.deletes_on_delivery:
            self.queue.complete(lock_token)
        else:
            self.channel.unsettled[self.channel.next_delivery_id] = (self.queue, lock_token)
        # The SDK takes the lock token from the delivery tag, in .NET's byte order.
        self._transfer(entry.encode(), lock_token.bytes_le, settled=self.deletes_on_delivery)

    def reply(self, payload: bytes) -> None:
        self._transfer(payload, uuid4().bytes, settled=True)

    def _transfer(self, payload: bytes, tag: bytes, settled: bool) -> None:
        channel = self.channel
        opening = {
            "delivery_id": uint(channel.next_delivery_id),
            "delivery_tag": tag,
            "message_format": uint(0),
        }
        room = channel.max_frame_bytes - TRANSFER_OVERHEAD_BYTES
        for start in range(0, len(payload), room):
            channel.send(
                Performative.TRANSFER,
                payload[start : start + room],
                handle=uint(self.handle),
                settled=settled,
                more=start + room < len(payload),
                **(opening if start == 0 else {}),
            )
            channel.next_outgoing_id += 1
        channel.next_delivery_id += 1
        self.delivery_count += 1
        self.credit -= 1
