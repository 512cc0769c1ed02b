"""Sits in front of the mock cluster, to stage outages, ask for a login and bridge two quarrels with kafka-python."""

import asyncio
import contextlib
import io
import struct

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.kafka.control import Api

REQUEST_HEADER = struct.Struct(">hhi")
UNSUPPORTED_VERSION = 35
SASL_AUTHENTICATION_FAILED = 58
NEWEST_READABLE_API_VERSIONS = 2
FOLLOWERS_HEAD_START_SECONDS = 0.3


class Proxy:
    def __init__(self, broker_port: int, login: list[str] | None) -> None:
        self._login = login
        self._broker_port = broker_port
        self._clients: set[asyncio.StreamWriter] = set()
        self._serving = True

    def protocol(self) -> asyncio.StreamReaderProtocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._serve)

    def suspend(self) -> None:
        self._serving = False
        for client in self._clients:
            client.transport.abort()

    def resume(self) -> None:
        self._serving = True

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        if not self._serving:
            client.transport.abort()
            return
        self._clients.add(client)
        try:
            replies, broker = await asyncio.open_connection(LOOPBACK, self._broker_port)
            if self._login and not await _log_in(self._login, requests, client, replies, broker):
                client.close()
                broker.close()
                return
            await asyncio.gather(_pass_requests(requests, broker, client), _pass_replies(replies, client))
        except asyncio.CancelledError:
            pass  # The process is ending; before Python 3.12 streams log a cancelled handler as an error.
        finally:
            self._clients.discard(client)


async def _pass_replies(replies: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    with contextlib.closing(client), contextlib.suppress(OSError):
        while chunk := await replies.read(2**20):
            client.write(chunk)
            await client.drain()


async def _pass_requests(
    requests: asyncio.StreamReader, broker: asyncio.StreamWriter, client: asyncio.StreamWriter
) -> None:
    with contextlib.closing(broker), contextlib.suppress(OSError, asyncio.IncompleteReadError):
        while True:
            request = await _read(requests)
            api, version, correlation_id = REQUEST_HEADER.unpack_from(request)
            if api == Api.API_VERSIONS and version > NEWEST_READABLE_API_VERSIONS:
                client.write(_framed(_ask_for_older_api_versions(correlation_id)))
                continue
            if api == Api.SYNC_GROUP and _count_assignments(request, version) > 1:
                # Unlike Kafka, the mock turns away a follower whose sync comes after the leader's.
                await asyncio.sleep(FOLLOWERS_HEAD_START_SECONDS)
            broker.write(_framed(request))
            await broker.drain()


async def _log_in(
    login: list[str],
    requests: asyncio.StreamReader,
    client: asyncio.StreamWriter,
    replies: asyncio.StreamReader,
    broker: asyncio.StreamWriter,
) -> bool:
    """SASL PLAIN, of which the mock knows nothing. Any other request before it ends the connection."""
    with contextlib.suppress(OSError, asyncio.IncompleteReadError):
        while True:
            request = await _read(requests)
            api, version, correlation_id = REQUEST_HEADER.unpack_from(request)
            if api == Api.API_VERSIONS and version > NEWEST_READABLE_API_VERSIONS:
                client.write(_framed(_ask_for_older_api_versions(correlation_id)))
            elif api == Api.API_VERSIONS:
                broker.write(_framed(request))
                client.write(_framed(_offer_sasl(await _read(replies))))
            elif api == Api.SASL_HANDSHAKE:
                client.write(_framed(struct.pack(">ihih5s", correlation_id, 0, 1, 5, b"PLAIN")))
            elif api == Api.SASL_AUTHENTICATE:
                is_right = request.endswith("\0".join(["", *login]).encode())
                error = 0 if is_right else SASL_AUTHENTICATION_FAILED
                client.write(_framed(struct.pack(">ihhi", correlation_id, error, -1, 0)))
                return is_right
            else:
                break
    return False


def _offer_sasl(api_versions: bytes) -> bytes:
    correlation_id, error, count = struct.unpack_from(">ihi", api_versions)
    sasl = struct.pack(">6h", Api.SASL_HANDSHAKE, 0, 1, Api.SASL_AUTHENTICATE, 0, 0)
    return struct.pack(">ihi", correlation_id, error, count + 2) + sasl + api_versions[10:]


async def _read(stream: asyncio.StreamReader) -> bytes:
    return await stream.readexactly(int.from_bytes(await stream.readexactly(4)))


def _framed(body: bytes) -> bytes:
    return len(body).to_bytes(4) + body


def _ask_for_older_api_versions(correlation_id: int) -> bytes:
    """The refusal as Kafka words it, in version 0. kafka-python cannot decode the mock's own."""
    supported = struct.pack(">hhh", Api.API_VERSIONS, 0, NEWEST_READABLE_API_VERSIONS)
    return struct.pack(">ihi", correlation_id, UNSUPPORTED_VERSION, 1) + supported


def _count_assignments(sync_group: bytes, version: int) -> int:
    """The leader's request has one assignment for each member; a follower's has none."""
    fields = io.BytesIO(sync_group[REQUEST_HEADER.size :])

    def read_string() -> bytes:
        return fields.read(max(0, int.from_bytes(fields.read(2), signed=True)))

    _client_id, _group, _generation, _member = read_string(), read_string(), fields.read(4), read_string()
    if version >= 3:
        _group_instance = read_string()
    return int.from_bytes(fields.read(4))
