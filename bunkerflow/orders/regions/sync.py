"""Calls the peers. One call sends all that this region knows, and its reply brings all that the peer knows."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import urlsplit

import msgspec
import requests
import structlog
from django.db import connection

from bunkerflow.contract.problems import quote
from bunkerflow.orders.errors import OrderError
from bunkerflow.orders.models import Region, Standing
from bunkerflow.orders.regions import config, merging, statements
from bunkerflow.orders.regions import standing as standings
from bunkerflow.orders.regions.statements import InvalidState, Message, Want
from bunkerflow.runtime.loop import Outage
from bunkerflow.runtime.roles import Job
from bunkerflow.web import keys

log = structlog.get_logger(__name__)

PATH = "/api/v1/regions/sync"
TIMEOUT_SECONDS = 3
_LARGEST_REPLY_BYTES = 8 * 1024 * 1024
_LONGEST_ERROR = 400


class _Error(msgspec.Struct):
    code: str
    message: str


class _Envelope(msgspec.Struct):
    data: Message | None = None
    error: _Error | None = None


class _Failed(Exception):
    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def jobs() -> list[Job]:
    """One for each peer, so that a silent one delays no other."""
    region = config.current()
    if region is None:
        return []
    config.check_keys(region)
    return [Job(f"sync with {name}", partial(exchange, name), region.sync_seconds) for name in region.peers]


def exchange_with_all() -> list[str]:
    """Calls every peer at once, and returns those that answered."""
    names = list(config.required().peers)
    answered = [name for name, has_answered in zip(names, _in_threads(exchange, names), strict=True) if has_answered]
    Standing.objects.update(has_called_peers=True)
    return answered


def exchange(name: str, want: Want | None = None) -> bool:
    """Calls one peer, and returns whether it answered. Never call this inside a transaction."""
    message, error = msgspec.structs.replace(merging.compose(name), want=want), ""
    try:
        _call(message)
    except (_Failed, OrderError) as failure:
        error = "".join(filter(str.isprintable, str(failure)[:_LONGEST_ERROR]))
        if failure.code == merging.NAME_TAKEN:
            _yield_name()
    if not Region.objects.filter(name=name, error=error).exists():
        Region.objects.update_or_create(name=name, defaults={"error": error})
        if error:
            log.warning("region_sync_failed", peer=name, error=error)
    return not error


def try_out(name: str) -> str:
    """Raises `Outage` unless the peer has that name and accepts this region's key. Neither side changes.

    The message has no public key. A peer refuses that only after those checks, and before it stores anything.
    """
    if (peer := config.required().peers[name]).key_env and not peer.key:
        raise Outage(f"The variable {peer.key_env}, which key_env names, is not set.")
    try:
        _post(Message(config.required().name, name, public_key="", challenge="", answering="", statements=[]))
    except (_Failed, OrderError) as failure:
        if not (isinstance(failure, _Failed) and failure.code == "invalid_state"):
            raise Outage(f"{str(failure)[:_LONGEST_ERROR]} Check its url and key_env.") from None
    return "It answers under that name, and accepts the key."


def _call(message: Message) -> None:
    try:
        merging.take(_post(message))
    except _Failed as failure:
        if failure.code == "invalid_state":
            # The peer may know of a past that this region has lost. Telling it nothing still gets its state.
            merging.take(_post(msgspec.structs.replace(message, statements=[], want=None)))
        raise


def _post(message: Message) -> Message:
    peer = config.required().peers[message.to]
    headers = {"Content-Type": "application/json"} | ({"X-Api-Key": peer.key} if peer.key else {})
    try:
        with requests.Session() as session:
            session.trust_env = not keys.is_loopback(urlsplit(peer.url).hostname or "")
            with session.post(
                peer.url + PATH,
                msgspec.json.encode(message),
                headers=headers,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as reply:
                return _read(reply, message.to)
    except (requests.RequestException, UnicodeError) as error:
        raise _Failed(f"{message.to} could not be reached ({type(error).__name__}).") from None


def _read(reply: requests.Response, name: str) -> Message:
    body = bytearray()
    for chunk in reply.iter_content(64 * 1024):
        body += chunk
        if len(body) > _LARGEST_REPLY_BYTES:
            raise InvalidState("it is larger than 8 MiB")
    try:
        envelope = statements.decode(bytes(body), _Envelope)
    except InvalidState:
        if reply.ok:
            raise
        envelope = _Envelope()
    if envelope.error:
        raise _Failed(f"{name} answered {reply.status_code}: {envelope.error.message}", envelope.error.code)
    if envelope.data is None:
        raise _Failed(f"{name} answered {reply.status_code} without a state.")
    if envelope.data.sender != name:
        raise InvalidState(f"it comes from {quote(envelope.data.sender)}, not {name}")
    return envelope.data


def _yield_name() -> None:
    """Stops selling if this region is the newcomer. One that its peers have met is not stopped by one's word."""
    with standings.locked() as standing:
        if not standings.has_met_a_peer() and standing.phase != Standing.Phase.DISPLACED:
            standings.displace(standing)


def _in_threads(call: Callable[[str], bool], names: Iterable[str]) -> list[bool]:
    def run(name: str) -> bool:
        try:
            return call(name)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, names))
