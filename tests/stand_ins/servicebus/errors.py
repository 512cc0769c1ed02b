from enum import StrEnum

from tests.stand_ins.servicebus.codec import Described, symbol

ERROR = 0x1D


class Condition(StrEnum):
    NOT_FOUND = "amqp:not-found"
    NOT_ALLOWED = "amqp:not-allowed"
    NOT_IMPLEMENTED = "amqp:not-implemented"
    UNAUTHORIZED = "amqp:unauthorized-access"
    TOO_LARGE = "amqp:link:message-size-exceeded"
    ENTITY_FULL = "amqp:resource-limit-exceeded"
    LOCK_LOST = "com.microsoft:message-lock-lost"
    SERVER_BUSY = "com.microsoft:server-busy"


class Refusal(Exception):
    """Something the client is told about as an AMQP error."""

    def __init__(self, condition: Condition, description: str) -> None:
        super().__init__(description)
        self.condition = condition

    def described(self) -> Described:
        # The SDK reads all three fields, so the empty `info` cannot be left off.
        return Described(ERROR, [symbol(self.condition), str(self), None])
