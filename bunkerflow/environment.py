"""The settings that take more than reading a variable."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

MOST_DAYS = 36_500
MOST_SECONDS = 366 * 24 * 3600


def switch(name: str, text: str) -> bool:
    """A misspelled value must not count as off."""
    if text.lower() not in ("", "true", "false", "1", "0"):
        raise ImproperlyConfigured(f"{name} must be true or false.")
    return text.lower() in ("true", "1")


def days(name: str, text: str) -> int:
    if not (text.isdecimal() and int(text) <= MOST_DAYS):
        raise ImproperlyConfigured(f"{name} must be a whole number of days, at most {MOST_DAYS}.")
    return int(text)


def seconds(name: str, text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= MOST_SECONDS):
        raise ImproperlyConfigured(f"{name} must be a whole number of seconds, from 1 to {MOST_SECONDS}.")
    return int(text)


def origin(name: str, url: str) -> str:
    """As a browser sends it: in lower case, and without a usual port."""
    parts = re.fullmatch(r"(?:(https://[^/@?#\s]+?)(?::443)?|(http://[^/@?#\s]+?)(?::80)?)/?", url.lower())
    if not parts:
        raise ImproperlyConfigured(f"{name} must be an address without a path, such as https://bunkers.example.")
    return parts[1] or parts[2]


def sqlite_database(file: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": file,
        "OPTIONS": {
            # A large batch touches most pages of an index, so a checkpoint after each would write them all twice.
            "init_command": "PRAGMA synchronous=FULL; PRAGMA cache_size=-16000; PRAGMA wal_autocheckpoint=25000",
            # Writers queue at BEGIN. A deferred transaction would fail at its first write instead.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }


def postgres_database(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must start with postgres://. Leave it unset to use SQLite in BUNKERFLOW_HOME."
        )
    invalid = ImproperlyConfigured(
        "DATABASE_URL is not a valid URL. Percent-encode special characters in the password."
    )
    try:
        parts = urlsplit(url)
        database: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        raise invalid from None
    # A password with a bare / or # in it would be taken for a host or a name, which errors repeat.
    if "@" in parts.path + parts.fragment or ("@" in parts.query and not parts.path):
        raise invalid
    # libpq's own limits let a silent server hold a caller for minutes.
    patience = {"connect_timeout": 5, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
    database["OPTIONS"] = patience | database.get("OPTIONS", {})
    return database
