"""The ways in which an order or a change of stock is refused. `api/` gives each kind its HTTP status."""

from collections.abc import Sequence
from uuid import UUID

from bunkerflow.contract.problems import Problem


class OrderError(Exception):
    """Carries a stable code, and a message for the person who asked."""

    workflow_id: UUID | None = None
    """The workflow that the request started, if the caller cannot know it."""

    def __init__(self, code: str, message: str, details: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.details = details


class NotFound(OrderError):
    def __init__(self, message: str) -> None:
        super().__init__("not_found", message)


class Conflict(OrderError):
    """The present state does not allow the request, so repeating it will not help."""


class Unavailable(OrderError):
    """The request may succeed later."""

    def __init__(self, code: str, message: str, retry_after_seconds: int | None = None) -> None:
        super().__init__(code, message)
        self.retry_after_seconds = retry_after_seconds


class NotBooked(OrderError):
    """The carrier refused a booking, or gave no usable answer."""


class Compensated(OrderError):
    """A step of a saga failed, and the finished ones were undone."""


class Invalid(OrderError):
    """The request could never succeed."""

    def __init__(self, code: str, message: str, field: str = "") -> None:
        super().__init__(code, message, [Problem(field, code, message)])
