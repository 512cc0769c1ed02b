"""Sends in batches, and tells a message that can never be sent from a bus that cannot take it now."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from azure.servicebus import ServiceBusClient, ServiceBusMessage, ServiceBusMessageBatch, ServiceBusSender
from azure.servicebus.exceptions import MessageSizeExceededError, ServiceBusServerBusyError

from bunkerflow.database.outages import describe
from bunkerflow.messaging.transports import Message, Refusal
from bunkerflow.messaging.transports.servicebus import DEAD_LETTER_QUEUE, TOPIC, access, envelopes
from bunkerflow.messaging.transports.servicebus.link import THROTTLED_PAUSE_SECONDS, Link

# The SDK copies the first message's id onto the batch, and leaves that out of the batch's size.
_UNCOUNTED_BYTES = 160


class _Attempt(NamedTuple):
    """What became of the messages `taken` from the front: stored, unless there is a fault."""

    taken: int
    fault: tuple[str, str] | None = None


class Sender:
    def __init__(
        self,
        setting: str,
        make: Callable[[ServiceBusClient], ServiceBusSender],
        envelope: Callable[[Message], ServiceBusMessage],
    ) -> None:
        self._link = Link(access.read(setting), make)
        self._envelope = envelope
        # Kept over a failed call. A throttled namespace takes only so many messages at a go, so a retry that
        # began at the first again would never reach the last.
        self._stored: set[Message] = set()

    def send(self, messages: Sequence[Message]) -> list[Refusal]:
        waiting = [message for message in messages if message not in self._stored]
        refusals, most = [], len(waiting)
        while waiting:
            taken, fault = self._link.call(partial(self._send_batch, waiting[:most], may_pause=bool(self._stored)))
            if fault and taken > 1:
                most = taken // 2  # the service refuses a batch whole, and does not say for which message
                continue
            if fault:
                refusals.append(Refusal(waiting[0], *fault))
                most = len(waiting)
            else:
                self._stored.update(waiting[:taken])
            del waiting[:taken]
        self._stored.clear()
        return refusals

    def close(self) -> None:
        self._link.close()

    def _send_batch(self, messages: list[Message], sender: ServiceBusSender, *, may_pause: bool) -> _Attempt:
        batch = sender.create_message_batch(sender.create_message_batch().max_size_in_bytes - _UNCOUNTED_BYTES)
        for message in messages:
            try:
                batch.add_message(self._envelope(message))
            except (ValueError, TypeError) as error:
                if not batch:
                    return _Attempt(1, _fault(error, message))
                break
        try:
            _hand_over(sender, batch, may_pause)
        except MessageSizeExceededError as error:
            return _Attempt(len(batch), _fault(error, messages[0]))
        return _Attempt(len(batch))


def _hand_over(sender: ServiceBusSender, batch: ServiceBusMessageBatch, may_pause: bool) -> None:
    """Sends one batch, and again after a pause if it is throttled.

    Being throttled in the middle of a backlog is no outage: the service asks for a pause, and then takes more.
    """
    try:
        sender.send_messages(batch)
    except ServiceBusServerBusyError:
        if not may_pause:
            raise
        time.sleep(THROTTLED_PAUSE_SECONDS)
        sender.send_messages(batch)


def _fault(error: Exception, message: Message) -> tuple[str, str]:
    if isinstance(error, MessageSizeExceededError):
        return "message_too_large", f"Service Bus refuses this message of {len(message.body):,} bytes as too large."
    return "message_unencodable", f"This cannot be made into a Service Bus message: {describe(error)!r}"


def events() -> Sender:
    return Sender(access.SEND, lambda client: client.get_topic_sender(TOPIC), envelopes.event)


def notices() -> Sender:
    return Sender(access.DEAD_LETTER, lambda client: client.get_queue_sender(DEAD_LETTER_QUEUE), envelopes.notice)
