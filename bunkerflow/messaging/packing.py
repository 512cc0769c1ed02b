"""The messages of an outbox entry, which are stored as one compressed column.

Many events are kept as the Arrow table that they are. Their JSON is written only if a bus asks for it.
"""

from typing import TYPE_CHECKING, TypeAlias

from django.utils.encoding import force_bytes

from bunkerflow.contract.problems import Problem
from bunkerflow.database import blobs
from bunkerflow.database.outages import describe
from bunkerflow.messaging.transports import Unreadable

if TYPE_CHECKING:
    import pyarrow as pa

DAMAGED = "outbox_entry_damaged"

Messages: TypeAlias = "list[bytes] | pa.Table"
"""Their bodies, or `tables.new_events`."""


def pack(messages: Messages) -> bytes:
    if isinstance(messages, list):
        return blobs.pack(messages)
    from bunkerflow.contract import tables  # a process that never meets a table starts without Arrow

    is_few = len(messages) < blobs.WORTH_A_TABLE
    return blobs.pack(tables.encode(tables.completed(messages)) if is_few else tables.filled(messages))


def unpack(blob: bytes | memoryview) -> list[bytes]:
    """Gives the messages' bodies. Raises `Unreadable`."""
    try:
        if isinstance(messages := blobs.load(blob), list):
            return list(map(force_bytes, messages))
        from bunkerflow.contract import tables

        return tables.encode(tables.completed(messages))
    except Exception as error:  # damage shows in many ways, even as a size too large to allocate
        raise Unreadable(Problem("", DAMAGED, f"The outbox entry cannot be unpacked: {describe(error)}.")) from error
