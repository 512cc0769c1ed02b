"""Reads the variables of single sign-on. The settings call this, so it imports next to nothing."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from bunkerflow.variables import items, text

_NEEDED = [f"BUNKERFLOW_OIDC_{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "ROLES")]
_ENTRA_ID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def issuer() -> str:
    """Returns the provider's address, or nothing if sign-on is off."""
    missing = [name for name in _NEEDED if not text(name)]
    if missing == _NEEDED:
        return ""
    if missing:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    url = text("BUNKERFLOW_OIDC_ISSUER").removesuffix("/.well-known/openid-configuration").rstrip("/")
    if not is_private(url):
        raise ImproperlyConfigured("BUNKERFLOW_OIDC_ISSUER must start with https://, unless it is on this machine.")
    return url


def roles() -> list[tuple[str, str]]:
    """Returns each of the provider's groups with a role that it gives."""
    pairs = [item.rpartition("=") for item in items("BUNKERFLOW_OIDC_ROLES")]
    if not all(group.strip() and role.strip() for group, _, role in pairs):
        raise ImproperlyConfigured("BUNKERFLOW_OIDC_ROLES must list GROUP=ROLE, as in desk=Viewer,ops=Operator.")
    return [(group_key(group.strip()), role.strip()) for group, _, role in pairs]


def group_key(group: str) -> str:
    """An id is the same in either case. Two names that differ in case may be two groups."""
    return group.lower() if _ENTRA_ID.fullmatch(group) else group


def is_private(url: str) -> bool:
    """Whether nobody on the way can read what is sent there."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(parts.hostname) and (parts.scheme == "https" or (parts.scheme == "http" and is_local))
