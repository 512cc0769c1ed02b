"""One HTTP exchange within limits of time and size, tried again where that may help."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http.client import responses as status_names
from time import sleep
from urllib.parse import urlsplit

import requests
import structlog
import tenacity
import urllib3
from django.utils import timezone

from bunkerflow import __version__
from bunkerflow.web.keys import is_loopback
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http import urls
from ingestion.config.pull import Pull

log = structlog.get_logger(__name__)

_ATTEMPTS = 5
_PASSING_TROUBLES = {408, 429, 500, 502, 503, 504}
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.5)
_LONGEST_WAIT_SECONDS = 60
_LONGEST_RETRY_AFTER_SECONDS = 24 * 3600
_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    next_link: str
    """From the Link header."""

    @property
    def status_name(self) -> str:
        return f"{self.status} {status_names.get(self.status, '')}".strip()

    def time_in(self, header: str) -> datetime | None:
        try:
            moment = parsedate_to_datetime(self.headers.get(header, ""))
        except (ValueError, OverflowError):
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @property
    def retry_after_seconds(self) -> float | None:
        """How long the server asks to be left alone. A date counts from the server's own clock."""
        text = self.headers.get("Retry-After", "").strip()
        if text.replace(".", "", 1).isdecimal():
            seconds = float(text)
        elif until := self.time_in("Retry-After"):
            seconds = (until - (self.time_in("Date") or timezone.now())).total_seconds()
        else:
            return None
        return min(max(seconds, 0), _LONGEST_RETRY_AFTER_SECONDS)


class _Dropped(PullError):
    """The connection failed at once, so another try costs little."""


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Hides redirects from requests.

        Otherwise requests would read a redirect's body, whatever its size, even when told not to follow it.
        """


class Wire:
    """One run's connections and cookies."""

    def __init__(self, settings: Pull) -> None:
        self._settings = settings
        self._session = _Session()
        self._session.headers.update({"Accept": "application/json", "User-Agent": f"BunkerFlow/{__version__}"})
        self._session.auth = lambda request: request  # or ~/.netrc would replace the configured credentials

    def close(self) -> None:
        self._session.close()

    def send(self, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None = None) -> Reply:
        """Sends a GET, or a POST of the form. The reply may have any status."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Dropped) | tenacity.retry_if_result(_may_pass_soon),
            wait=_pause,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            before_sleep=_log_retry,
            sleep=sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(self._exchange, url, headers, form)

    def _exchange(self, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None) -> Reply:
        seconds, place = self._settings.timeout_seconds, urls.shown(url)
        deadline = time.monotonic() + seconds
        try:
            request = self._session.prepare_request(
                requests.Request("POST" if form else "GET", url, headers, data=form)
            )
            request.url = url  # requests respells escapes, which breaks a signed link
            options = self._session.merge_environment_settings(url, {}, True, None, None)
            if is_loopback(urlsplit(url).hostname or ""):
                options["proxies"] = {}
            with self._session.send(request, timeout=seconds, allow_redirects=False, **options) as response:
                body = self._read(response, deadline)
        except (requests.Timeout, urllib3.exceptions.ReadTimeoutError, TimeoutError):
            raise PullError(f"{place} timed out: no whole reply within {seconds:g} s (timeout_seconds).") from None
        except requests.exceptions.SSLError as error:
            hint = "If a private authority signed its certificate, set REQUESTS_CA_BUNDLE."
            raise PullError(f"TLS with {place} failed: {_reason(error)}. {hint}") from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise _Dropped(f"The connection to {place} failed: {_reason(error)}.") from None
        links = (link["url"] for link in response.links.values() if "next" in link.get("rel", "").lower().split())
        return Reply(url, response.status_code, response.headers, body, next(links, ""))

    def _read(self, response: requests.Response, deadline: float) -> bytes:
        """Reads a reply's body. The limits hold for the body as a whole: unpacked, and however slowly it drips."""
        body, most_mib = bytearray(), self._settings.max_reply_mib
        while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
            body += chunk
            if len(body) > most_mib * 2**20:
                raise PullError(
                    f"The reply of {urls.shown(response.url)} is larger than the limit of {most_mib} MiB. "
                    "Ask for smaller pages, or raise max_reply_mib."
                )
            if time.monotonic() > deadline:
                raise TimeoutError
        return bytes(body)


def _may_pass_soon(reply: Reply) -> bool:
    return reply.status in _PASSING_TROUBLES and (reply.retry_after_seconds or 0) <= _LONGEST_WAIT_SECONDS


def _trouble(state: tenacity.RetryCallState) -> Reply | BaseException | None:
    return state.outcome.exception() or state.outcome.result() if state.outcome else None


def _pause(state: tenacity.RetryCallState) -> float:
    asked = trouble.retry_after_seconds if isinstance(trouble := _trouble(state), Reply) else None
    return max(_BACKOFF(state), asked or 0)


def _log_retry(state: tenacity.RetryCallState) -> None:
    cause = f"HTTP {trouble.status}" if isinstance(trouble := _trouble(state), Reply) else str(trouble)
    log.warning("pull_retrying", url=urls.shown(state.args[0]), cause=cause, seconds=round(state.upcoming_sleep, 1))


def retry_time(reply: Reply) -> datetime | None:
    """Returns when a server that has turned a request away wants to be called again."""
    seconds = reply.retry_after_seconds if reply.status in _PASSING_TROUBLES else None
    return timezone.now() + timedelta(seconds=seconds) if seconds else None


def _reason(error: BaseException) -> str:
    """Describes the first cause. The errors around it quote the whole URL, and with it any secret in the query."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, urllib3.exceptions.IncompleteRead):
        return "the reply was cut short"
    return getattr(error, "strerror", None) or type(error).__name__
