"""Working tables that spill to disk, so that a job's memory does not grow with its length."""

import sqlite3


def tables(schema: str) -> sqlite3.Connection:
    """Opens a private temporary database, whichever database the gateway uses. Closing it deletes its file."""
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return database
