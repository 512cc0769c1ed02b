"""The bus of a one-machine installation: sending a message is handling it."""

from collections.abc import Callable, Sequence

from bunkerflow.messaging.transports import Message, Refusal


class Loopback:
    def __init__(self, subscriber: Callable[[list[bytes]], object]) -> None:
        self._subscriber = subscriber

    def send(self, messages: Sequence[Message]) -> list[Refusal]:
        self._subscriber([message.body for message in messages])
        return []

    def close(self) -> None:
        pass
