"""A request's body on its way from the client. Waiting for it takes no thread."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from tempfile import SpooledTemporaryFile
from typing import Any

PATIENCE_SECONDS = 20
LEAST_BYTES_PER_SECOND = 4096

_IN_MEMORY_BYTES = 256 * 1024
_GLANCE_SECONDS = 0.1

Receive = Callable[[], Awaitable[dict[str, Any]]]


class State(Enum):
    PENDING = auto()
    WHOLE = auto()
    STALLED = auto()
    BROKEN = auto()


class BodyWanted(BaseException):
    """Asks the server to receive the body, and then to run the request again. No middleware may take it for a fault."""

    def __init__(self, limit: int) -> None:
        self.limit = limit


class Arrival:
    def __init__(self, receive: Receive, length: int | None) -> None:
        """`length` is None for a chunked body."""
        self.state = State.WHOLE if length == 0 else State.PENDING
        self._length = length
        self.size = 0
        self.file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._receive = receive
        self._next: asyncio.Future[dict[str, Any]] | None = None

    async def glance(self) -> None:
        """Takes what came along with the headers, which is usually all."""
        deadline = time.monotonic() + _GLANCE_SECONDS
        while self.state is State.PENDING and self.size < _IN_MEMORY_BYTES and time.monotonic() < deadline:
            self.file.write(await self._piece(deadline))

    async def complete(self, limit: int) -> None:
        """Receives until the body ends, passes the limit, pauses too long or only trickles."""
        started = time.monotonic()
        while self.state is State.PENDING and self.size <= limit:
            deadline = min(time.monotonic(), started + self.size / LEAST_BYTES_PER_SECOND) + PATIENCE_SECONDS
            self.file.write(await self._piece(deadline))
            if self.state is State.PENDING and time.monotonic() >= deadline:
                self.state = State.STALLED

    async def discard(self) -> None:
        """Reads and drops the rest of the body.

        Many clients read nothing until they have sent everything, and would see a reset instead of a refusal.
        """
        self.file.close()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.state is State.PENDING and time.monotonic() < deadline:
            await self._piece(deadline)

    def close(self) -> None:
        self.file.close()
        if self._next:
            self._next.cancel()

    async def _piece(self, deadline: float) -> bytes:
        """Returns the next piece, which is empty if nothing came in time.

        The read then stays open, since cancelling it could lose bytes.
        """
        self._next = self._next or asyncio.ensure_future(self._receive())
        await asyncio.wait([self._next], timeout=deadline - time.monotonic())
        if not self._next.done():
            return b""
        message, self._next = self._next.result(), None
        piece: bytes = message.get("body", b"")
        self.size += len(piece)
        if message["type"] == "http.disconnect":
            self.state = State.BROKEN
        elif self.size == self._length or not message.get("more_body"):
            self.state = State.WHOLE
        return piece
