"""Closes a SQLite database to writing, so that a process that was not told of its move acknowledges nothing."""

from collections.abc import Iterator

from django.db import connection, transaction

TRIGGER_PREFIX = "moved "
# Calling a function that does not exist is an operational error, as an outage is, so senders get 503 and try again.
_REFUSAL = '"it was moved to PostgreSQL, so set DATABASE_URL (or run move_database --reopen)"()'


def retire() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        for name, action, table in _triggers():
            cursor.execute(
                f'CREATE TRIGGER IF NOT EXISTS "{name}" BEFORE {action} ON "{table}" BEGIN SELECT {_REFUSAL}; END'
            )


def reopen() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        for name, _, _ in _triggers():
            cursor.execute(f'DROP TRIGGER IF EXISTS "{name}"')


def _triggers() -> Iterator[tuple[str, str, str]]:
    for table in connection.introspection.table_names():
        for action in ("INSERT", "UPDATE", "DELETE"):
            yield f"{TRIGGER_PREFIX}{action} {table}", action, table
