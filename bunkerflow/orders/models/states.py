"""The state machine."""

from django.db import models


class Status(models.TextChoices):
    CREATED = "Created"
    VALIDATED = "Validated"
    RESERVED = "Reserved"
    PROCESSING = "Processing"
    WAITING_CALLBACK = "WaitingCallback"
    COMPLETED = "Completed"
    COMPENSATING = "Compensating"
    COMPENSATED = "Compensated"
    CANCELLED = "Cancelled"
    FAILED = "Failed"


NEXT: dict[str, set[Status]] = {
    Status.CREATED: {Status.VALIDATED, Status.CANCELLED, Status.FAILED},
    Status.VALIDATED: {Status.RESERVED, Status.CANCELLED, Status.FAILED},
    Status.RESERVED: {Status.PROCESSING, Status.COMPENSATING, Status.CANCELLED, Status.FAILED},
    Status.PROCESSING: {Status.WAITING_CALLBACK, Status.COMPLETED, Status.COMPENSATING, Status.FAILED},
    Status.WAITING_CALLBACK: {Status.COMPLETED, Status.COMPENSATING, Status.CANCELLED, Status.FAILED},
    Status.COMPENSATING: {Status.COMPENSATED, Status.FAILED},
}
UNFINISHED = list(NEXT)
HOLDING_STOCK = [Status.RESERVED, Status.PROCESSING, Status.WAITING_CALLBACK, Status.COMPENSATING]

_PASSED_THROUGH = {
    Status.RESERVED: Status.VALIDATED,
    Status.WAITING_CALLBACK: Status.PROCESSING,
    Status.COMPLETED: Status.PROCESSING,
}


def path(current: str, target: Status) -> list[Status]:
    """The states to enter, in order and ending with the target. Empty if there is no way."""
    allowed = NEXT.get(current, set())
    if target in allowed:
        return [target]
    if (between := _PASSED_THROUGH.get(target)) and between in allowed:
        return [between, target]
    return []
