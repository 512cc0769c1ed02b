"""Who is calling, and what they may do."""

import hmac
import math
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest
from django.http.request import split_domain_port

from bunkerflow.web.envelope import ApiError
from bunkerflow.web.keys import named, rates
from bunkerflow.web.models import ApiKey, Scope

__all__ = ["Caller", "Scope", "any_exist", "authorize", "is_loopback"]

_RATE_SPENT = "bunkerflow.rate_spent"  # a request that had to wait for its body is run twice
_FORWARDED = ("HTTP_FORWARDED", "HTTP_X_FORWARDED_", "HTTP_X_REAL_IP", "HTTP_VIA")


@dataclass(frozen=True)
class Caller:
    name: str
    sources: frozenset[str] = frozenset()
    """The source systems that it is bound to, in all that it writes, reads and mends. Empty means unbound."""
    has_every_right: bool = False

    def require_source(self, source: str) -> None:
        """Refuses a source that the key is not for.

        A blank source stands for what belongs to all sources or to none, and a bound key is refused that too.
        """
        if self.sources and source.strip().lower() not in self.sources:
            message = f"This key is only for the source {' or '.join(sorted(self.sources))}."
            raise ApiError(403, "source_not_allowed", message)

    def narrow(self, query: Mapping[str, Any], column: str = "source") -> Q:
        """Selects the rows of a list that it may see.

        To ask for another source is refused, not answered with nothing.
        """
        if asked := query.get("sourceSystem"):
            self.require_source(asked)
        return Q((f"{column}__in", sorted(self.sources))) if self.sources else Q()


def authorize(request: HttpRequest, scope: Scope) -> Caller:
    """Returns the caller, or refuses the request. It reads only headers, so a stranger's body is never parsed."""
    if settings.BUNKERFLOW_OPEN_WITHOUT_KEYS and not any_exist() and _is_from_this_machine(request):
        return Caller("anonymous", has_every_right=True)
    presented = request.META.get("HTTP_X_API_KEY", "").encode("latin-1", "replace")
    if not presented:
        raise _unauthorized("api_key_missing", "Send an API key in the X-Api-Key header.")
    # Hashes have one length, so the comparison gives away nothing, not even how long a key is.
    digest = sha256(presented).digest()
    for number, key in enumerate(settings.BUNKERFLOW_API_KEYS, 1):
        if hmac.compare_digest(digest, sha256(key.encode()).digest()):
            return Caller(f"environment key {number}", has_every_right=True)
    if found := named.find(presented):
        caller = _admit(found, scope)
        if not request.META.get(_RATE_SPENT):
            _spend_rate(found)
            request.META[_RATE_SPENT] = True
        return caller
    raise _unauthorized("api_key_invalid", "The API key is not valid.")


def any_exist() -> bool:
    """Whether any key has been made. A revoked key counts, since revoking the last one must not open the API."""
    return bool(settings.BUNKERFLOW_API_KEYS) or ApiKey.objects.exists()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _admit(key: ApiKey, scope: Scope) -> Caller:
    if key.revoked_at:
        raise _unauthorized("api_key_invalid", "The API key has been revoked.")
    named.note_use(key)
    if scope not in key.scopes:
        raise ApiError(403, "scope_not_allowed", f"This needs a key with the scope {scope}.")
    return Caller(f"key {key.name}", frozenset(key.sources), not key.sources and {*key.scopes} >= {*Scope.values})


def _spend_rate(key: ApiKey) -> None:
    if (wait := rates.spend(key)) is not None:
        seconds = max(1, math.ceil(wait.total_seconds()))
        message = f"This key's rate is {key.rate:,} a minute. Try again in {seconds} s."
        raise ApiError(429, "rate_limited", message, headers={"Retry-After": str(seconds)})


def _is_from_this_machine(request: HttpRequest) -> bool:
    """Whether a program on this machine made the request for itself.

    A web page can make a browser call a loopback port. Such a call names another host or origin.

    A proxy on this machine calls it for anyone.
    """
    is_behind_proxy = settings.CSRF_TRUSTED_ORIGINS or settings.SECURE_PROXY_SSL_HEADER
    if is_behind_proxy or any(name.startswith(_FORWARDED) for name in request.META):
        return False
    host = request.get_host()
    origin = request.META.get("HTTP_ORIGIN", f"http://{host}")
    return is_loopback(split_domain_port(host)[0]) and origin == f"http://{host}"


def _unauthorized(code: str, message: str) -> ApiError:
    return ApiError(401, code, message, headers={"WWW-Authenticate": "ApiKey"})
