"""Checksums of rows, made by the database. They show damage and stray edits, and do not resist forgery."""

import sqlite3
from contextlib import suppress
from typing import Any
from zlib import crc32

from django.db import connection
from django.db.models import BigIntegerField, Func, QuerySet, Sum


class _RowHash(Func):
    function, output_field = "row_hash", BigIntegerField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="hash_record(ROW(%(expressions)s))")


def of(rows: QuerySet[Any]) -> int:
    """Adds up a hash of each row, so that the checksum of a table is the sum of those of its parts.

    It differs between SQLite and PostgreSQL, and may between their versions.
    """
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with suppress(sqlite3.OperationalError):  # it has the function, and cannot replace it in mid-query
            connection.connection.create_function("row_hash", -1, _hash)
    columns = [field.attname for field in rows.model._meta.concrete_fields]
    return int(rows.aggregate(sum=Sum(_RowHash(*columns)))["sum"] or 0)


def _hash(*values: object) -> int:
    return crc32(repr(values).encode()) - 2**31
