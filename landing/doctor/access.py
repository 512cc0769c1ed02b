"""Who can get in: API keys and sign-on."""

from collections.abc import Iterator

from django.conf import settings
from django.db import Error

from bunkerflow.runtime.loop import Outage
from bunkerflow.web import keys
from bunkerflow.web.sign_in import provider, roles
from landing.doctor import database
from landing.doctor.checking import Check, Doubt


def checks() -> Iterator[Check]:
    yield Check("API keys", _api_keys)
    if settings.BUNKERFLOW_OIDC_ISSUER:
        yield Check("Sign-on", _sign_on)


def _api_keys() -> str:
    if settings.BUNKERFLOW_API_KEYS:
        return f"In BUNKERFLOW_API_KEYS: {len(settings.BUNKERFLOW_API_KEYS)}."
    try:
        if not database.is_new() and keys.any_exist():
            return "There are named keys."
    except (Error, OSError):
        raise Doubt("Not tried, since the database cannot be read.") from None
    raise Doubt("There is none, so the API is open on loopback and closed elsewhere. Run `bunkerflow keys create`.")


def _sign_on() -> str:
    try:
        provider.discover()
        if database.is_current():
            roles.check()
    except provider.Refused as refusal:
        raise Outage(str(refusal)) from None
    return "The provider answers as BUNKERFLOW_OIDC_ISSUER. Only signing in can try the client's secret."
