"""The calls to an OpenID Connect provider: the authorization code flow, with PKCE and a nonce."""

import secrets
import threading
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import jwt
import msgspec
import requests
from django.conf import settings
from django.utils.http import urlsafe_base64_encode

from bunkerflow.web import keys
from bunkerflow.web.sign_in import configuration

Shape = TypeVar("Shape")
Claims = dict[str, Any]

_TIMEOUT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 120
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
# Anyone can begin a sign-on, and a provider that hangs must not take the threads that pushes need.
_calls = threading.BoundedSemaphore(6)


class Refused(Exception):
    """The sign-on cannot go on. The message is for the person, and holds no secret."""


class Attempt(NamedTuple):
    """What a browser keeps while it is at the provider."""

    redirect_uri: str
    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls, redirect_uri: str) -> "Attempt":
        return cls(redirect_uri, secrets.token_hex(16), secrets.token_hex(16), secrets.token_urlsafe(48))


class Provider(msgspec.Struct):
    """Its discovery document."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)

    def address(self, attempt: Attempt) -> str:
        """Returns where to send the browser."""
        query = {
            "response_type": "code",
            "client_id": settings.BUNKERFLOW_OIDC_CLIENT_ID,
            "scope": " ".join(dict.fromkeys(["openid", *settings.BUNKERFLOW_OIDC_SCOPES])),
            "redirect_uri": attempt.redirect_uri,
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": urlsafe_base64_encode(sha256(attempt.verifier.encode()).digest()),
            "code_challenge_method": "S256",
        }
        return f"{self.authorization_endpoint}{'&' if '?' in self.authorization_endpoint else '?'}{urlencode(query)}"

    def claims(self, attempt: Attempt, code: str) -> Claims:
        """Redeems the code, and returns what the provider vouches for."""
        tokens = self._redeem(attempt, code)
        claims = self._verified(tokens.id_token, attempt.nonce)
        # Entra ID tells groups only in the token, and some others only when they are asked.
        if self.userinfo_endpoint and claims.keys().isdisjoint([*settings.BUNKERFLOW_OIDC_CLAIMS, "_claim_names"]):
            more = _call(self.userinfo_endpoint, Claims, headers={"Authorization": f"Bearer {tokens.access_token}"})
            if more.get("sub") != claims["sub"]:
                raise Refused("The provider's user info is about someone else than its token.")
            return more | claims
        return claims

    def _redeem(self, attempt: Attempt, code: str) -> "_Tokens":
        client_id, secret = settings.BUNKERFLOW_OIDC_CLIENT_ID, settings.BUNKERFLOW_OIDC_CLIENT_SECRET
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": attempt.redirect_uri,
            "code_verifier": attempt.verifier,
        }
        if "client_secret_basic" in self.token_endpoint_auth_methods_supported:
            return _call(self.token_endpoint, _Tokens, form, auth=(quote(client_id, ""), quote(secret, "")))
        return _call(self.token_endpoint, _Tokens, form | {"client_id": client_id, "client_secret": secret})

    def _verified(self, token: str, nonce: str) -> Claims:
        client_id = settings.BUNKERFLOW_OIDC_CLIENT_ID
        try:
            published = jwt.PyJWKSet.from_dict(_call(self.jwks_uri, dict[str, Any]))
            key_id = jwt.get_unverified_header(token).get("kid")
            claims = jwt.decode(
                token,
                published[key_id] if key_id else published.keys[0],
                _ALGORITHMS,
                options={"require": ["sub", "exp"]},
                audience=client_id,
                issuer=self.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, KeyError) as error:
            raise Refused(f"The provider's token is not valid: {error}.") from error
        if claims.get("nonce") != nonce or claims.get("azp", client_id) != client_id:
            raise Refused("The provider's token was made for another sign-on.")
        return claims


class _Tokens(msgspec.Struct):
    id_token: str
    access_token: str


def discover() -> Provider:
    """Asks afresh each time, so that a provider that is down is told on our page, beside the password's form."""
    issuer = settings.BUNKERFLOW_OIDC_ISSUER
    provider = _call(f"{issuer}/.well-known/openid-configuration", Provider)
    if provider.issuer.rstrip("/") != issuer:
        raise Refused(f"The provider calls itself {provider.issuer}, which is not BUNKERFLOW_OIDC_ISSUER.")
    endpoints = provider.authorization_endpoint, provider.token_endpoint, provider.jwks_uri, provider.userinfo_endpoint
    if not all(map(configuration.is_private, filter(None, endpoints))):
        raise Refused("The provider gives an address that is not https.")
    return provider


def refusal(answer: Any) -> Refused:
    """Words an error in OAuth's form."""
    return Refused(f"The provider refused: {answer['error']}. {answer.get('error_description', '')}"[:500].strip())


def _call(url: str, shape: type[Shape], form: dict[str, str] | None = None, **options: Any) -> Shape:
    host = urlsplit(url).hostname or ""
    if not _calls.acquire(blocking=False):
        raise Refused(f"The provider at {host} is slow to answer. Try again, or use a password.")
    try:
        with requests.Session() as session:
            session.trust_env = not keys.is_loopback(host)  # no proxy reaches this machine
            reply = session.request(
                "POST" if form else "GET", url, data=form, timeout=_TIMEOUT_SECONDS, allow_redirects=False, **options
            )
        answer = reply.json() if "json" in reply.headers.get("Content-Type", "") or reply.ok else None
        if isinstance(answer, dict) and "error" in answer:
            raise refusal(answer)
        return msgspec.convert(answer, shape)
    except (requests.JSONDecodeError, msgspec.ValidationError) as error:
        raise Refused(f"{url} answered {reply.status_code}, and not as OpenID Connect has it.") from error
    except requests.RequestException as error:
        cause = type(error).__name__
        raise Refused(f"The provider at {host} cannot be reached ({cause}). A password still works.") from error
    finally:
        _calls.release()
