"""Receives from the landing subscription, or from its dead-letter queue, under a lock."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import structlog
from azure.servicebus import ServiceBusReceivedMessage, ServiceBusSubQueue
from azure.servicebus.amqp import AmqpMessageBodyType

from bunkerflow import tracing
from bunkerflow.contract.problems import Problem
from bunkerflow.messaging.transports import Delivery
from bunkerflow.messaging.transports.servicebus import SCHEMA_VERSION_PROPERTY, SUBSCRIPTION, TOPIC, access, settling
from bunkerflow.messaging.transports.servicebus.link import THROTTLED_PAUSE_SECONDS, Link
from bunkerflow.messaging.transports.servicebus.settling import Outcome, Settlement

log = structlog.get_logger(__name__)

# A batch takes two round trips, whatever its size: one to receive it, and one to settle it.
BATCH_MESSAGES = 250
PROBE_WHEN_QUIET_SECONDS = 10.0
_WAIT_SECONDS = 1.0


class _PutOff(NamedTuple):
    """Messages of one batch whose settlement the service throttled."""

    messages: list[ServiceBusReceivedMessage]
    problem: Problem | None
    due: float


class Receiver:
    def __init__(self, *, dead_letters: bool = False) -> None:
        sub_queue = ServiceBusSubQueue.DEAD_LETTER if dead_letters else None
        self._link = Link(
            access.read(access.LISTEN),
            lambda client: _sole_reader(client.get_subscription_receiver(TOPIC, SUBSCRIPTION, sub_queue=sub_queue)),
        )
        self._heard_at = time.monotonic()
        self._put_off: deque[_PutOff] = deque()

    def receive(self) -> list[Delivery]:
        """Waits a moment for the first message. A short batch does not mean that no more are waiting."""
        self._settle_what_is_due()
        # Throttled messages count towards the batch. More would only run out of their locks, and of deliveries.
        room = BATCH_MESSAGES - sum(len(each.messages) for each in self._put_off)
        if room <= 0:
            time.sleep(max(0.0, self._put_off[0].due - time.monotonic()))
            return []
        messages = self._link.call(lambda receiver: receiver.receive_messages(room, _WAIT_SECONDS))
        if not messages:
            if time.monotonic() - self._heard_at < PROBE_WHEN_QUIET_SECONDS:
                return []
            # To a receive, a connection that has gone silent looks like an empty queue. A peek needs an answer.
            self._link.call(lambda receiver: receiver.peek_messages())
        self._heard_at = time.monotonic()
        return [_delivery(message) for message in messages]

    def settle(self, deliveries: Sequence[Delivery], rejections: Mapping[Delivery, Problem]) -> None:
        """Completes the last batch, but dead-letters the rejected.

        One whose lock is lost will come again. One that is throttled is settled during a later `receive`.
        """
        if not deliveries:
            return
        settlements = [Settlement(each.receipt, rejections.get(each)) for each in deliveries]
        outcomes = self._link.call(partial(settling.on_the_link, settlements))
        alike = defaultdict(list)
        for (message, problem), outcome in zip(settlements, outcomes, strict=True):
            alike[outcome, problem].append(message)
        for (outcome, problem), messages in alike.items():
            self._note(outcome, messages, problem)

    def close(self) -> None:
        """Closes the link. What was not settled comes again when its lock runs out. The next `receive` reconnects."""
        self._link.close()

    def _settle_what_is_due(self) -> None:
        now = time.monotonic()
        while self._put_off and self._put_off[0].due < now:
            messages, problem, _ = self._put_off.popleft()
            self._note(self._link.call(partial(settling.by_lock_token, messages, problem)), messages, problem)

    def _note(self, outcome: Outcome, messages: list[ServiceBusReceivedMessage], problem: Problem | None) -> None:
        if outcome is Outcome.LOCK_LOST:
            log.warning("locks_lost", messages=len(messages))
        elif outcome is Outcome.PUT_OFF:
            log.info("settlements_throttled", messages=len(messages))
            self._put_off.append(_PutOff(messages, problem, time.monotonic() + THROTTLED_PAUSE_SECONDS))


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


def _delivery(message: ServiceBusReceivedMessage) -> Delivery:
    """Reads the SDK's message.

    Anyone with a key may have sent it, so no part is taken to be there or to have its usual type.
    """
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
        trace=tracing.from_headers(properties),
    )


def _text(value: Any) -> str:
    """Turns a property into text.

    The SDK gives AMQP's strings as bytes. The result can be stored, whatever they were.
    """
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else "" if value is None else str(value)
    return text.replace("\0", "\\x00")
