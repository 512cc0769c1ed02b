"""The bus of a one-machine installation: sending a message is handling it."""

from collections.abc import Callable, Sequence
from typing import Generic

from bunkerflow.messaging.transports import Message, Refusal
from bunkerflow.messaging.transports.screening import Content, screen


class Loopback(Generic[Content]):
    def __init__(self, read: Callable[[bytes], Content], subscriber: Callable[[list[Content]], object]) -> None:
        self._read = read
        self._subscriber = subscriber

    def send(self, messages: Sequence[Message]) -> list[Refusal]:
        _, contents, refusals = screen(messages, self._read)
        self._subscriber(contents)
        return refusals

    def close(self) -> None:
        pass
