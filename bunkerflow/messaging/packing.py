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
# Fewer events than this are smaller as JSON.
_WORTH_A_TABLE = 100
_ARROW = b"\xff\xff\xff\xff"
"""How an Arrow stream begins, and no list does."""

Messages: TypeAlias = "list[bytes] | pa.Table"
"""Their bodies, or a table of events."""


def pack(messages: Messages) -> bytes:
    if isinstance(messages, list):
        return blobs.pack(messages)
    from bunkerflow.contract import tables  # a process that never meets a table starts without Arrow

    is_few = len(messages) < _WORTH_A_TABLE
    return blobs.pack(tables.encode(messages)) if is_few else blobs.compress(tables.to_stream(messages))


def unpack(blob: bytes | memoryview) -> list[bytes]:
    """Gives the messages' bodies. Raises `Unreadable`."""
    try:
        if not (content := blobs.decompress(blob)).startswith(_ARROW):
            return list(map(force_bytes, blobs.items_in(content)))
        from bunkerflow.contract import tables

        return tables.encode(tables.from_stream(content))
    except Exception as error:  # damage shows in many ways, even as a size too large to allocate
        raise Unreadable(Problem("", DAMAGED, f"The outbox entry cannot be unpacked: {describe(error)}.")) from error


def check(blob: bytes | memoryview) -> None:
    """Raises what `blobs.unpack` would for a damaged entry. A table is left to its checksum."""
    if not (content := blobs.decompress(blob)).startswith(_ARROW):
        blobs.items_in(content)
