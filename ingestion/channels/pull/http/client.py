"""Gets a source's replies: logged in, following redirects on its origin, and with every refusal explained."""

import math
import os
import re
import time
from base64 import b64encode
from collections.abc import Container
from urllib.parse import quote_plus

from bunkerflow.contract import jsontext
from ingestion.channels.pull.errors import PullError
from ingestion.channels.pull.http import urls
from ingestion.channels.pull.http.wire import Reply, Wire, retry_time
from ingestion.config.pull import BasicAuth, BearerAuth, HeaderAuth, OAuth2, Pull
from ingestion.pipeline.preview.causes import printable

_REDIRECTS = {301, 302, 303, 307, 308}
_MOST_REDIRECTS = 5
_EXCERPT_LENGTH = 300
_SHARE_OF_TOKEN_LIFE_USED = 0.9
_FITS_A_HEADER = re.compile(r"[!-~][ -~]*")


class Client:
    """A source's HTTP client, for one run. Close it afterwards."""

    def __init__(self, settings: Pull) -> None:
        self._settings = settings
        self._wire = Wire(settings)
        self._secrets: set[str] = set()
        self._token = ""
        self._token_ends = -math.inf

    def close(self) -> None:
        self._wire.close()

    def get(self, url: str, tolerated: Container[object] = ()) -> Reply:
        """Returns a reply that is successful or has a tolerated status, or raises `PullError`."""
        for _ in range(_MOST_REDIRECTS + 1):
            reply = self._wire.send(url, self._settings.headers | self._credentials())
            if reply.status == 401 and self._token:
                self._token_ends = -math.inf
                reply = self._wire.send(url, self._settings.headers | self._credentials())
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                return reply if reply.status in tolerated else self._successful(reply)
            url = urls.follow(url, reply.headers["Location"], "A redirect, perhaps to a login page,")
        raise PullError(f"{urls.shown(url)} redirects more than {_MOST_REDIRECTS} times in a row.")

    def excerpt(self, text: str) -> str:
        """Quotes the start of a server's words, which often name the mistake, without any secret that they repeat."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return printable(" ".join(text[:_EXCERPT_LENGTH].split()))

    def _credentials(self) -> dict[str, str]:
        match auth := self._settings.auth:
            case BearerAuth():
                return {"Authorization": f"Bearer {self._header_secret(auth.token_env).removeprefix('Bearer ')}"}
            case HeaderAuth():
                return {auth.name: self._header_secret(auth.value_env)}
            case BasicAuth():
                # Some APIs take their key as the user, and no password.
                return self._basic(self._secret(auth.user_env), self._secret(auth.password_env, may_be_empty=True))
            case OAuth2():
                if time.monotonic() >= self._token_ends:
                    self._renew_token(auth)
                return {"Authorization": f"Bearer {self._token}"}
        return {}

    def _renew_token(self, auth: OAuth2) -> None:
        """Gets a token by the client-credentials grant.

        Servers differ in whether they want the secret in the form or a header.
        """
        url, asked_at = str(auth.token_url), time.monotonic()
        client_id, secret = self._secret(auth.client_id_env), self._secret(auth.client_secret_env)
        named = {"scope": auth.scope, "audience": auth.audience, "resource": auth.resource}
        form = {"grant_type": "client_credentials"} | {name: text for name, text in named.items() if text} | auth.form
        reply = self._wire.send(url, {}, form | {"client_id": client_id, "client_secret": secret})
        if reply.status in (400, 401):
            second = self._wire.send(url, self._basic(quote_plus(client_id), quote_plus(secret)), form)
            reply = reply if second.status in (400, 401) else second
        try:
            grant = jsontext.loads(self._successful(reply).body)
            token, lifetime = grant["access_token"], float(grant.get("expires_in") or math.inf)
            if not _FITS_A_HEADER.fullmatch(token):
                raise ValueError
        except (ValueError, LookupError, TypeError):
            raise PullError(f"{urls.shown(url)} gave no usable access_token. Check token_url.") from None
        self._secrets.add(token)
        self._token, self._token_ends = token, asked_at + lifetime * _SHARE_OF_TOKEN_LIFE_USED

    def _basic(self, user: str, password: str) -> dict[str, str]:
        encoded = b64encode(os.fsencode(f"{user}:{password}")).decode()
        self._secrets.add(encoded)
        return {"Authorization": f"Basic {encoded}"}

    def _secret(self, variable: str, *, may_be_empty: bool = False) -> str:
        """Reads a secret from its variable, only now, so that a process which never pulls needs no secret."""
        value = os.environ.get(variable, "").strip("\r\n")
        if value:
            self._secrets |= {value, quote_plus(os.fsencode(value))}
        elif not (may_be_empty and variable in os.environ):
            raise PullError(f"The environment variable {variable}, which auth names, is not set.")
        return value

    def _header_secret(self, variable: str) -> str:
        value = self._secret(variable).strip()
        if not _FITS_A_HEADER.fullmatch(value):
            raise PullError(f"The environment variable {variable} must hold one line of ASCII, to go in a header.")
        self._secrets.add(value.removeprefix("Bearer "))
        return value

    def _successful(self, reply: Reply) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        message = f"{urls.shown(reply.url)} answered HTTP {reply.status_name}."
        if reply.status in (401, 403):
            message += " Check the credentials that auth names." if self._settings.auth else " No auth is configured."
        if retry_at := retry_time(reply):
            message += f" Its Retry-After asks for no call before {retry_at:%Y-%m-%d %H:%M:%S} UTC."
        is_html = "html" in reply.headers.get("Content-Type", "").lower()
        if not is_html and (excerpt := self.excerpt(reply.body.decode(errors="replace"))):
            message += f" It said: {excerpt}"
        raise PullError(message, retry_at, reply.status)
