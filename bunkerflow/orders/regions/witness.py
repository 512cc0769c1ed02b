"""Tells, without asking anyone, that the database is a restored copy.

PostgreSQL gives a restored dump new object ids, and a recovered backup a new timeline. Beside SQLite lies a small
file with the version of the latest statement and the time of writing. Restoring only the database leaves that version
ahead of it. Restoring the file too changes its ctime, which no program can set back.

A snapshot of the whole disk passes unnoticed here. Call these under the standing's lock.
"""

import os
import time
from pathlib import Path

from django.db import connection

from bunkerflow.orders.models import Standing

_SLACK_SECONDS = 1.5
_ATTEMPTS = 3


def origin() -> str:
    """Names the database in a way that a copy does not inherit."""
    if connection.vendor != "postgresql":
        return connection.vendor
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT oid, %s::regclass::oid, left(pg_walfile_name(pg_current_wal_lsn()), 8)"
            " FROM pg_database WHERE datname = current_database()",
            [Standing._meta.db_table],
        )
        return "/".join(map(str, cursor.fetchone()))


def vouches_for(standing: Standing) -> bool:
    if standing.origin != origin():
        return False
    if connection.vendor == "postgresql":
        return True
    version = _noted_version()
    return version is not None and version <= standing.version


def note(version: int) -> None:
    """Records a version that has been committed, before any peer is told of it."""
    if connection.vendor == "postgresql":
        return
    for _ in range(_ATTEMPTS):  # a pause between reading the clock and writing would look like a restore
        # One write of a fixed length, in place, so that no kill leaves the file empty.
        with os.fdopen(os.open(_path(), os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
            file.write(f"{version:20} {time.time():20.3f}\n".encode())
            os.fsync(file.fileno())
        if _noted_version() == version:
            return


def _noted_version() -> int | None:
    """The file's version, or None if the file is missing, damaged or a copy."""
    try:
        version, written_at = _path().read_text("ascii").split()
        return int(version) if abs(_path().stat().st_ctime - float(written_at)) < _SLACK_SECONDS else None
    except (FileNotFoundError, ValueError):
        return None


def _path() -> Path:
    return Path(f"{connection.settings_dict['NAME']}-region")
