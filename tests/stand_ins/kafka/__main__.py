import asyncio
import contextlib
from collections import Counter

from tests.stand_ins.child import LOOPBACK, Listener, obey, options
from tests.stand_ins.kafka.control import Api


class Proxy:
    """The child's half of `KafkaProxy`, which says what each command promises."""

    def __init__(self, broker_port: int) -> None:
        self._broker_port = broker_port
        self._listener = Listener(lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._serve))
        self._clients: set[asyncio.StreamWriter] = set()
        self._is_serving = True
        self._cut: set[int] = set()
        self._lost: set[int] = set()
        self._delays: dict[int, float] = {}
        self._passed: Counter[int] = Counter()

    def port(self) -> int:
        return self._listener.port

    def down(self) -> None:
        self._listener.close()
        self._suspend()

    async def reset(self) -> None:
        self._suspend()
        await self._listener.open()

    def cut(self, api: int) -> None:
        self._cut.add(api)

    def delay(self, api: int, seconds: float) -> None:
        self._delays[api] = seconds

    def lose_reply(self, api: int) -> None:
        self._lost.add(api)

    def requests(self, api: int) -> int:
        return self._passed[api]

    async def up(self) -> None:
        self._is_serving = True
        self._cut.clear()
        self._delays.clear()
        await self._listener.open()

    def _suspend(self) -> None:
        self._is_serving = False
        for client in self._clients:
            client.transport.abort()

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self._clients.add(client)
        # Cancelled when the process ends, which streams before Python 3.12 would log as an error.
        with contextlib.closing(client), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            if self._is_serving:
                replies, broker = await asyncio.open_connection(LOOPBACK, self._broker_port)
                with contextlib.closing(broker):
                    while await self._exchange(await _read(requests), broker, replies, client):
                        await client.drain()
        self._clients.discard(client)

    async def _exchange(
        self, request: bytes, broker: asyncio.StreamWriter, replies: asyncio.StreamReader, client: asyncio.StreamWriter
    ) -> bool:
        """Whether the connection lives on. Like a broker, it takes a connection's requests one at a time."""
        api = int.from_bytes(request[4:6])
        if api in self._cut:
            return False
        self._passed[api] += 1
        broker.write(request)
        reply = await _read(replies)
        if api in self._lost:
            self._lost.remove(api)
            return False
        await asyncio.sleep(self._delays.get(api, 0))
        if api in (Api.METADATA, Api.FIND_COORDINATOR):  # or the client would go round us from here on
            reply = reply.replace(_address(self._broker_port), _address(self.port()))
        client.write(reply)
        return True


async def _read(stream: asyncio.StreamReader) -> bytes:
    length = await stream.readexactly(4)
    return length + await stream.readexactly(int.from_bytes(length))


def _address(port: int) -> bytes:
    return LOOPBACK.encode() + port.to_bytes(4)


async def main() -> None:
    proxy = Proxy(**options())
    await proxy.up()
    await obey(proxy)


asyncio.run(main())
