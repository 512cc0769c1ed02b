"""Reading many tables as they were at one moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def snapshot() -> Iterator[None]:
    """Lets every query of the block see the same commits, while writers go on."""
    if connection.vendor == "postgresql":
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    connection.cursor().execute("BEGIN DEFERRED")  # `atomic` would take the one write lock
    try:
        yield
    finally:
        connection.cursor().execute("ROLLBACK")
