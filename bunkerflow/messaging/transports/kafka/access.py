"""The KAFKA_* settings, checked and turned into client options. This loads no client."""

import re
import ssl
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_SERVER = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?", re.ASCII)


def options() -> dict[str, Any]:
    """Raises `ImproperlyConfigured`, naming the variable at fault."""
    protocol = _one_of("KAFKA_SECURITY_PROTOCOL", _PROTOCOLS)
    return {
        "bootstrap_servers": _servers(),
        "api_version": _api_version(),
        "security_protocol": protocol,
        **(_sasl() if protocol.startswith("SASL") else _unused("SASL_SSL", "SASL_USERNAME", "SASL_PASSWORD")),
        **(_tls() if protocol.endswith("SSL") else _unused("SSL or SASL_SSL", "SSL_CA_FILE", "SSL_CERT_FILE")),
    }


def check(**kwargs: Any) -> list[Any]:
    """Checks Kafka's settings, so that a mistake stops the start instead of passing for an outage."""
    if settings.KAFKA_BOOTSTRAP_SERVERS:
        options()
    return []


def _one_of(name: str, choices: tuple[str, ...]) -> str:
    value: str = getattr(settings, name)
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}.")
    return value


def _unused(needs: str, *names: str) -> dict[str, Any]:
    """Refuses settings that would have no effect.

    Someone who has set these believes that the connection is protected.
    """
    for name in names:
        if getattr(settings, f"KAFKA_{name}"):
            raise ImproperlyConfigured(
                f"KAFKA_{name} is set, but has no effect unless KAFKA_SECURITY_PROTOCOL is {needs}."
            )
    return {}


def _servers() -> list[str]:
    servers: list[str] = settings.KAFKA_BOOTSTRAP_SERVERS
    if not all(match and 0 < int(match[1] or 9092) < 65536 for match in map(_SERVER.fullmatch, servers)):
        raise ImproperlyConfigured("KAFKA_BOOTSTRAP_SERVERS must be host:port pairs, with commas and without a scheme.")
    return servers


def _api_version() -> tuple[int, ...] | None:
    if not (version := settings.KAFKA_API_VERSION):
        return None
    if not re.fullmatch(r"[1-9]\.[0-9]", version):
        raise ImproperlyConfigured("KAFKA_API_VERSION must be a Kafka version from 1.0, such as 2.8.")
    return tuple(map(int, version.split(".")))


def _sasl() -> dict[str, Any]:
    if not (settings.KAFKA_SASL_USERNAME and settings.KAFKA_SASL_PASSWORD):
        raise ImproperlyConfigured("SASL needs both KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD.")
    return {
        "sasl_mechanism": _one_of("KAFKA_SASL_MECHANISM", _MECHANISMS),
        "sasl_plain_username": settings.KAFKA_SASL_USERNAME,
        "sasl_plain_password": settings.KAFKA_SASL_PASSWORD,
    }


def _tls() -> dict[str, Any]:
    try:
        context = ssl.create_default_context(cafile=settings.KAFKA_SSL_CA_FILE or None)
    except OSError as error:
        raise _unusable("KAFKA_SSL_CA_FILE", error) from None
    if settings.KAFKA_SSL_CERT_FILE:
        try:
            # Given no password at all, OpenSSL would ask for one on the terminal.
            key, password = settings.KAFKA_SSL_KEY_FILE or None, settings.KAFKA_SSL_KEY_PASSWORD
            context.load_cert_chain(settings.KAFKA_SSL_CERT_FILE, key, password)
        except OSError as error:
            raise _unusable("KAFKA_SSL_CERT_FILE, KAFKA_SSL_KEY_FILE and KAFKA_SSL_KEY_PASSWORD", error) from None
    elif settings.KAFKA_SSL_KEY_FILE:
        raise ImproperlyConfigured("KAFKA_SSL_KEY_FILE needs KAFKA_SSL_CERT_FILE.")
    return {"ssl_context": context}


def _unusable(names: str, error: OSError) -> ImproperlyConfigured:
    reason = "not in PEM format, or the key cannot be opened" if isinstance(error, ssl.SSLError) else error.strerror
    return ImproperlyConfigured(f"Cannot use {names}: {reason}.")
