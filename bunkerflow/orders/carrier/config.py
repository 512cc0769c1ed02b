"""Where the carrier is, and how long to wait for it."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import CheckMessage
from django.core.exceptions import ImproperlyConfigured

_LONGEST_TIMEOUT_SECONDS = 60


def url() -> str:
    """The carrier's address, or blank if there is none."""
    simulated = settings.BUNKERFLOW_DEMO_URL and f"{settings.BUNKERFLOW_DEMO_URL}/mock-sources/carrier"
    return str(settings.BUNKERFLOW_CARRIER_URL or simulated)


def timeout_seconds() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(settings.BUNKERFLOW_CARRIER_TIMEOUT)) <= _LONGEST_TIMEOUT_SECONDS:
            return seconds
    raise ImproperlyConfigured(
        f"BUNKERFLOW_CARRIER_TIMEOUT must be a number of seconds, above 0 and at most {_LONGEST_TIMEOUT_SECONDS}."
    )


def check(**kwargs: Any) -> list[CheckMessage]:
    timeout_seconds()
    if settings.BUNKERFLOW_CARRIER_URL and not _is_base_url(settings.BUNKERFLOW_CARRIER_URL):
        raise ImproperlyConfigured(
            "BUNKERFLOW_CARRIER_URL must be an http:// or https:// address without a query, "
            "such as https://barges.example/api."
        )
    return []


def _is_base_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not {*"?#"} & {*text}
    except ValueError:
        return False
