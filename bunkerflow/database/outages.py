"""Telling a database that is away from a fault in the program."""

from django.db import InterfaceError, OperationalError

DATABASE_AWAY = (OperationalError, InterfaceError)


def describe(error: BaseException) -> str:
    """Returns the first line of an error, for a log line or a message."""
    return next(iter(str(error).splitlines()), "") or type(error).__name__
