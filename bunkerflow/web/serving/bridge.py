"""Runs Django's WSGI application under an ASGI server, so that no thread ever waits for a client.

The event loop does all the reading and writing. A request runs on what has arrived, which is enough to refuse a
stranger. If it needs a body that is still on its way, it gives up its thread and runs again once the body is there.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple
from urllib.parse import unquote_to_bytes

import structlog
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponseBase

from bunkerflow.web import bodies, errors
from bunkerflow.web.serving.incoming import Arrival, BodyWanted, Receive, State

log = structlog.get_logger(__name__)

READER_PATIENCE_SECONDS = 60

_THREADS = 16
_PIECE_BYTES = 64 * 1024
_LIVENESS = ("/health", "/health/live")

Send = Callable[[dict[str, Any]], Awaitable[None]]


class _Reply(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    content: IO[bytes]


class Bridge:
    def __init__(self) -> None:
        self._django = get_wsgi_application()
        self._threads = ThreadPoolExecutor(_THREADS, "request")
        # A process whose threads all wait for the database is still alive.
        self._liveness_thread = ThreadPoolExecutor(1, "liveness")

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        environ = _environ(scope)
        length = None if "HTTP_TRANSFER_ENCODING" in environ else int(environ.get("CONTENT_LENGTH", 0))
        awaits_invitation = "HTTP_EXPECT" in environ
        with closing(Arrival(receive, length)) as body:
            if not awaits_invitation:
                await body.glance()
            try:
                reply = await self._run(environ, body)
            except BodyWanted as wanted:
                await body.complete(wanted.limit)
                reply = await self._run(environ, body)
            with reply.content, suppress(TimeoutError):
                await _send(reply, send)
            if body.size or not awaits_invitation:
                await body.discard()

    def _run(self, environ: dict[str, Any], body: Arrival) -> Awaitable[_Reply]:
        environ[bodies.STATE] = body.state
        if body.size > int(environ.get("CONTENT_LENGTH", 0)):  # chunked
            environ["CONTENT_LENGTH"] = str(body.size)
        if body.state is State.WHOLE:
            body.file.seek(0)
        environ["wsgi.input"] = body.file if body.state is State.WHOLE else io.BytesIO()
        threads = self._liveness_thread if environ["PATH_INFO"].removesuffix("/") in _LIVENESS else self._threads
        return asyncio.wrap_future(threads.submit(self._respond, environ))

    def _respond(self, environ: dict[str, Any]) -> _Reply:
        with closing(self._django(environ, lambda *_: None)) as response:  # type: ignore[arg-type]
            try:
                return _whole(response)
            except Exception:
                log.exception("reply_failed", path=environ["PATH_INFO"])
                return _whole(errors.server_error(HttpRequest()))


def _whole(response: HttpResponseBase) -> _Reply:
    """Collects a reply's whole body.

    An export waits on disk, so that a slow reader holds no query open and a failure cannot pass for its end.
    """
    assert isinstance(response, Iterable)
    content = TemporaryFile() if response.streaming else io.BytesIO()  # noqa: SIM115
    content.writelines(response)
    response.setdefault("Content-Length", str(content.tell()))
    content.seek(0)
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [(name.encode(), value.encode("latin-1")) for name, value in [*response.items(), *cookies]]
    return _Reply(response.status_code, headers, content)


async def _send(reply: _Reply, send: Send) -> None:
    await send({"type": "http.response.start", "status": reply.status, "headers": reply.headers})
    more = True
    while more:
        piece = reply.content.read(_PIECE_BYTES)
        more = len(piece) == _PIECE_BYTES
        async with asyncio.timeout(READER_PATIENCE_SECONDS):
            await send({"type": "http.response.body", "body": piece, "more_body": more})


def _environ(scope: dict[str, Any]) -> dict[str, Any]:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "REMOTE_ADDR": scope["client"][0],
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "wsgi.url_scheme": "http",
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope["headers"]:
        if b"_" in name:  # it would pass for the header with hyphens, which a proxy vouches for
            continue
        key, text = name.decode().upper().replace("-", "_"), value.decode("latin-1")
        if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[key] = text
        elif (key := f"HTTP_{key}") in environ:
            environ[key] += ("; " if key == "HTTP_COOKIE" else ",") + text
        else:
            environ[key] = text
    return environ
