"""Ways to hand messages to a bus. Only this package imports a broker's SDK."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from bunkerflow.contract.problems import Problem
from bunkerflow.tracing import Place

UNKNOWN_SCHEMA_VERSION = "unknown_schema_version"


class Message(NamedTuple):
    body: bytes
    resend_token: str = ""
    """Set on a deliberate resend, which needs a new message id to pass the broker's duplicate detection."""
    trace: Place = ""
    """Where it was queued. It travels beside the body, and is the same on every try."""


class Refusal(NamedTuple):
    """A message that can never be sent as it is."""

    message: Message
    code: str
    reason: str
    field: str = ""


class Unreadable(Exception):
    """A message that this release can never handle as it is. Dead-letter it."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


@dataclass(frozen=True, eq=False)
class Delivery:
    """A message that a bus has handed over, and will hand over again unless it is settled. Absent parts are blank."""

    body: bytes
    message_id: str
    schema_version: str
    dead_letter_reason: str
    dead_letter_description: str
    receipt: Any
    trace: Place = ""


class Transport(Protocol):
    def send(self, messages: Sequence[Message]) -> list[Refusal]:
        """Sends the messages, and returns those that the bus refused.

        Returning promises that the bus has stored every message but those refused.

        May block, but not for good. Raises `Outage` if the bus is at fault; some messages may then have been
        stored, and all will be sent again.
        """

    def close(self) -> None: ...
