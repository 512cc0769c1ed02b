"""Posts a message.

It uses `http.client`, because urllib3 writes addresses into its warnings, and cannot bound a whole exchange.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import SplitResult, urlsplit

from requests import utils
from urllib3 import make_headers

from bunkerflow import __version__
from bunkerflow.web.keys import is_loopback
from ingestion.channels.pull.http.wire import Reply
from ingestion.config.webhooks import Webhook
from landing.webhooks.channels.failure import Failure, exchange, tls
from landing.webhooks.channels.formats import Request
from landing.webhooks.messages import Message

_HEADERS = {"Content-Type": "application/json", "User-Agent": f"BunkerFlow/{__version__}"}
_MAY_BE_THE_MESSAGE = {400, 409, 413, 422, 500}
_LONGEST_BODY_READ = 4096


class Web:
    def __init__(self, url: SplitResult, settings: Webhook, to_request: Callable[[Message], Request]) -> None:
        self._url, self._settings, self._to_request = url, settings, to_request
        self._connection: HTTPConnection | None = None

    def send(self, message: Message) -> None:
        body, headers = self._to_request(message)
        target = (self._url.path or "/") + (f"?{self._url.query}" if self._url.query else "")
        sock = None  # a connection lets go of its socket as soon as a reply says that it is the last
        with exchange(self._settings.timeout_seconds, lambda: sock or getattr(self._connection, "sock", None)):
            connection = self._connection = self._connection or self._connect()
            connection.request("POST", target, body, _HEADERS | headers)
            sock = connection.sock
            with connection.getresponse() as response:
                if not _is_read_to_its_end(response):
                    connection.close()
        if not 200 <= response.status < 300:
            raise self._failure(Reply("", response.status, response.headers, b"", ""))  # type: ignore[arg-type]

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _connect(self) -> HTTPConnection:
        """Goes by the `HTTPS_PROXY` and `NO_PROXY` of the environment."""
        url, seconds = self._url, self._settings.timeout_seconds
        host = url.hostname or ""
        if url.scheme == "http":
            return HTTPConnection(host, url.port or 80, seconds)
        proxy = not is_loopback(host) and utils.get_environ_proxies(url.geturl()).get("https")
        if not proxy:
            return HTTPSConnection(host, url.port or 443, timeout=seconds, context=tls())
        via = urlsplit(proxy := utils.prepend_scheme_if_needed(proxy, "http"))
        login = ":".join(utils.get_auth_from_url(proxy)) if via.username else None
        connection = HTTPSConnection(via.hostname or "", via.port or 80, timeout=seconds, context=tls())
        connection.set_tunnel(host, url.port or 443, make_headers(proxy_basic_auth=login))
        return connection

    def _failure(self, reply: Reply) -> Failure:
        text = f"It answered HTTP {reply.status_name}."
        if reply.status == HTTPStatus.GONE:
            advice = "Nothing more is sent until its settings change, or it is retried from the console."
            return Failure(f"{text} {advice}", wait_seconds=math.inf)
        if 300 <= reply.status < 400:
            text += " A redirect is not followed, since it could lead anywhere: configure the new address."
        # People read a chat in order, and every message to it has one form.
        is_in_doubt = reply.status in _MAY_BE_THE_MESSAGE and self._settings.format == "json"
        return Failure(text, wait_seconds=reply.retry_after_seconds or 0, may_be_the_message=is_in_doubt)


def _is_read_to_its_end(response: HTTPResponse) -> bool:
    """The status is all that counts. A short body is read only so that the connection can carry another message."""
    with suppress(OSError, HTTPException):
        if response.length is not None and response.length <= _LONGEST_BODY_READ:
            response.read()
            return True
    return False
