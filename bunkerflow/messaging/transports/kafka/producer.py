"""Publishing to Kafka."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaProducer
from kafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
)
from kafka.producer.future import FutureRecordMetadata

from bunkerflow import tracing
from bunkerflow.messaging.transports import Message, Refusal
from bunkerflow.messaging.transports.kafka import clients

# Azure Event Hubs holds a throttled request back for 20 seconds or more, and advises this.
_REQUEST_WITHIN_MS = 60_000
_DELIVER_WITHIN_MS = _REQUEST_WITHIN_MS + 5000
_TOO_LARGE = (MessageSizeTooLargeError, RecordListTooLargeError)

Route = Callable[[bytes], tuple[str, bytes]]
"""Gives a body its topic and its key."""


class _Routed(NamedTuple):
    topic: str
    key: bytes
    message: Message


class KafkaTransport:
    """A `Transport`. The messages of one key are first stored in the order given, whatever fails."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._client: KafkaProducer | None = None

    def send(self, messages: Sequence[Message]) -> list[Refusal]:
        try:
            with clients.outage_on_error():
                return [refusal for wave in self._waves(messages) for refusal in self._send_wave(wave)]
        except Exception:
            self.close()  # an idempotent producer that has given up on a message may refuse all later ones
            raise

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            # `close` alone gives up if a message is unsent, and leaves the client running to deliver it some day.
            client._sender.force_close()
            client._sender.join(clients.CONNECT_WITHIN_MS / 1000)
            with suppress(KafkaError):
                client.close(timeout=0)

    def _waves(self, messages: Sequence[Message]) -> list[list[_Routed]]:
        """Splits the messages into waves with one message per key.

        The client would go on to a key's next message after giving up on one.
        """
        waves: defaultdict[int, list[_Routed]] = defaultdict(list)
        seen: Counter[tuple[str, bytes]] = Counter()
        for message in messages:
            address = self._route(message.body)
            waves[seen[address]].append(_Routed(*address, message))
            seen[address] += 1
        return list(waves.values())

    def _send_wave(self, wave: list[_Routed]) -> list[Refusal]:
        client = self._client = self._client or _connect()
        receipts, too_large = [], []
        for each in wave:
            headers = [(name, value.encode()) for name, value in tracing.to_headers(each.message.trace).items()]
            try:
                receipts.append((each, client.send(each.topic, each.message.body, each.key, headers)))
            except _TOO_LARGE:
                too_large.append(each)
        for each, receipt in receipts:
            try:
                _await(client, receipt)
            except _TOO_LARGE:
                too_large.append(each)
        if too_large:
            self.close()  # or the client would fail every later message with this one's error
        if len(wave) > 1:
            # A broker refuses a whole batch, so only a message that was sent alone is known to be at fault.
            return [refusal for each in too_large for refusal in self._send_wave([each])]
        return [_refusal(each) for each in too_large]


def _connect() -> KafkaProducer:
    return clients.connect(
        KafkaProducer,
        acks="all",
        enable_idempotence=True,
        max_block_ms=clients.CONNECT_WITHIN_MS,
        request_timeout_ms=_REQUEST_WITHIN_MS,
        delivery_timeout_ms=_DELIVER_WITHIN_MS,
        max_request_size=1_000_000,  # the limit of Azure Event Hubs
        metrics_enabled=False,
    )


def _await(client: KafkaProducer, receipt: FutureRecordMetadata) -> None:
    """Waits for a message's receipt.

    A broker that is slow is waited for. If none can be reached, that is said without waiting so long.
    """
    deadline = time.monotonic() + 2 * _DELIVER_WITHIN_MS / 1000  # in case the client fails to keep its own
    while not receipt.is_done and time.monotonic() < deadline:
        with suppress(KafkaTimeoutError):
            receipt.get(timeout=clients.CONNECT_WITHIN_MS / 1000)
        if not receipt.is_done and not _is_connected(client):
            raise KafkaConnectionError("No broker can be reached")
    receipt.get(timeout=0)


def _is_connected(client: KafkaProducer) -> bool:
    """Whether any broker is connected. kafka-python has no public way to ask."""
    return any(each.connected for each in list(client._sender._client._manager._conns.values()))


def _refusal(routed: _Routed) -> Refusal:
    reason = f"Kafka takes no message of {len(routed.message.body):,} bytes on the topic {routed.topic}."
    return Refusal(routed.message, "message_too_large", reason)
