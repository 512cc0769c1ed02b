"""Reads the messages of an outbox entry, which are stored as one compressed column."""

from django.utils.encoding import force_bytes

from bunkerflow.contract.problems import Problem
from bunkerflow.database import blobs
from bunkerflow.database.outages import describe
from bunkerflow.messaging.transports import Unreadable

DAMAGED = "outbox_entry_damaged"


def unpack(blob: bytes | memoryview) -> list[bytes]:
    """Raises `Unreadable`."""
    try:
        return list(map(force_bytes, blobs.unpack(blob)))
    except Exception as error:  # damage shows in many ways, even as a size too large to allocate
        raise Unreadable(Problem("", DAMAGED, f"The outbox entry cannot be unpacked: {describe(error)}.")) from error
