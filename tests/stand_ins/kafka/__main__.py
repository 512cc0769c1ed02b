import asyncio
import ssl

from tests.stand_ins.child import Listener, obey, options
from tests.stand_ins.kafka.mock_cluster import MockCluster
from tests.stand_ins.kafka.proxy import Proxy


class Commands:
    """The child's half of `KafkaStandIn`, which says what each command promises."""

    def __init__(self, first_rebalance_ms: int, certificate: str | None, login: list[str] | None) -> None:
        self._cluster = MockCluster(first_rebalance_ms)
        self._proxy = Proxy(self._cluster.port, login)
        self._listener = Listener(self._proxy.protocol, _mutual_tls(certificate) if certificate else None)
        self._cluster.advertise(self._listener.port)

    def port(self) -> int:
        return self._listener.port

    def create_topic(self, name: str, partitions: int) -> None:
        self._cluster.create_topic(name, partitions)

    def down(self) -> None:
        self._listener.close()
        self._proxy.suspend()

    async def reset(self) -> None:
        self._proxy.suspend()
        await self._listener.open()

    async def up(self) -> None:
        self._proxy.resume()
        await self._listener.open()

    def inject_error(self, api: int, code: int, times: int) -> None:
        self._cluster.inject_errors(api, [code] * times)


def _mutual_tls(certificate: str) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    return context


async def main() -> None:
    commands = Commands(**options())
    await commands.up()
    await obey(commands)


asyncio.run(main())
