"""Keeps a damaged message, or one of another release, from holding up or misleading its readers."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from bunkerflow.messaging.transports import Message, Refusal, Transport, Unreadable

Content = TypeVar("Content")


def screen(
    messages: Sequence[Message], read: Callable[[bytes], Content]
) -> tuple[list[Message], list[Content], list[Refusal]]:
    """Returns the readable messages, what they hold, and a refusal for each of the others."""
    readable, contents, refusals = [], [], []
    for message in messages:
        try:
            contents.append(read(message.body))
        except Unreadable as error:
            refusals.append(Refusal(message, error.problem.code, error.problem.message, error.problem.field))
        else:
            readable.append(message)
    return readable, contents, refusals


class Screened:
    """Sends only what can be read. A subscription's filter would drop another schema version without a trace."""

    def __init__(self, read: Callable[[bytes], object], broker: Transport) -> None:
        self._read = read
        self._broker = broker

    def send(self, messages: Sequence[Message]) -> list[Refusal]:
        readable, _, refusals = screen(messages, self._read)
        return [*self._broker.send(readable), *refusals]

    def close(self) -> None:
        self._broker.close()
