"""Receives from the landing subscription, or from its dead-letter queue, under a lock."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import structlog
from azure.servicebus import ServiceBusReceivedMessage, ServiceBusReceiver, ServiceBusSubQueue
from azure.servicebus.amqp import AmqpMessageBodyType
from azure.servicebus.exceptions import MessageLockLostError

from bunkerflow.contract.problems import Problem
from bunkerflow.messaging.transports import Delivery
from bunkerflow.messaging.transports.servicebus import SCHEMA_VERSION_PROPERTY, SUBSCRIPTION, TOPIC, access
from bunkerflow.messaging.transports.servicebus.link import Link

log = structlog.get_logger(__name__)

# Each settlement is a round trip, and a batch's must all fit in the lock's minute.
BATCH_MESSAGES = 100
PROBE_WHEN_QUIET_SECONDS = 10.0
_SETTLEMENTS_PER_DEADLINE = 25
_WAIT_SECONDS = 1.0
_LONGEST_DESCRIPTION = 4096


class Receiver:
    def __init__(self, *, dead_letters: bool = False) -> None:
        sub_queue = ServiceBusSubQueue.DEAD_LETTER if dead_letters else None
        self._link = Link(
            access.read(access.LISTEN),
            lambda client: _sole_reader(client.get_subscription_receiver(TOPIC, SUBSCRIPTION, sub_queue=sub_queue)),
        )
        self._heard_at = time.monotonic()

    def receive(self) -> list[Delivery]:
        """Waits a moment for the first message. A short batch does not mean that no more are waiting."""
        messages = self._link.call(lambda receiver: receiver.receive_messages(BATCH_MESSAGES, _WAIT_SECONDS))
        if not messages:
            if time.monotonic() - self._heard_at < PROBE_WHEN_QUIET_SECONDS:
                return []
            # To a receive, a connection that has gone silent looks like an empty queue. A peek needs an answer.
            self._link.call(lambda receiver: receiver.peek_messages())
        self._heard_at = time.monotonic()
        return [_delivery(message) for message in messages]

    def settle(self, deliveries: Sequence[Delivery], rejections: Mapping[Delivery, Problem]) -> None:
        """Completes the last batch, but dead-letters the rejected. One whose lock is lost will come again."""
        lost = sum(
            self._link.call(partial(_settle, deliveries[start : start + _SETTLEMENTS_PER_DEADLINE], rejections))
            for start in range(0, len(deliveries), _SETTLEMENTS_PER_DEADLINE)
        )
        if lost:
            log.warning("locks_lost", messages=lost)

    def close(self) -> None:
        """What was not settled comes again when its lock runs out. The next `receive` reconnects."""
        self._link.close()


def _sole_reader(receiver: Any) -> Any:
    """Stops the SDK from starting a thread that reads the same link every five seconds, under no lock.

    When the two reads meet, a message can get its neighbour's lock token. A consumer that never stops receiving has
    no need of that thread, and there is no public way to do without it.
    """

    def create_handler(*arguments: Any) -> None:
        type(receiver)._create_handler(receiver, *arguments)
        receiver._handler._keep_alive_interval = 0

    receiver._create_handler = create_handler
    return receiver


def _settle(
    deliveries: Sequence[Delivery], rejections: Mapping[Delivery, Problem], receiver: ServiceBusReceiver
) -> int:
    lost = 0
    for delivery in deliveries:
        try:
            if problem := rejections.get(delivery):
                receiver.dead_letter_message(delivery.receipt, problem.code, problem.message[:_LONGEST_DESCRIPTION])
            else:
                receiver.complete_message(delivery.receipt)
        except MessageLockLostError:
            lost += 1
    return lost


def _delivery(message: ServiceBusReceivedMessage) -> Delivery:
    """Anyone with a key may have sent it, so no part is taken to be there or to have its usual type."""
    properties = {_text(name): value for name, value in (message.application_properties or {}).items()}
    is_data = message.body_type == AmqpMessageBodyType.DATA
    body = list(message.body) if message.body_type == AmqpMessageBodyType.SEQUENCE else message.body
    return Delivery(
        body=b"".join(body) if is_data else body if isinstance(body, bytes) else _text(body).encode(),
        message_id=_text(message.message_id),
        schema_version=_text(properties.get(SCHEMA_VERSION_PROPERTY)),
        dead_letter_reason=_text(properties.get("DeadLetterReason")),
        dead_letter_description=_text(properties.get("DeadLetterErrorDescription")),
        receipt=message,
    )


def _text(value: Any) -> str:
    """The SDK gives AMQP's strings as bytes. The result can be stored, whatever they were."""
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else "" if value is None else str(value)
    return text.replace("\0", "\\x00")
