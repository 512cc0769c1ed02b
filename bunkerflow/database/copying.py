"""Copies one table from SQLite to PostgreSQL, and proves the copy."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from bunkerflow.database.damage import Model

_ROWS_AT_A_TIME = 200  # a row may hold a whole batch


def copy(model: Model, target: str) -> None:
    """Copies a table in place of the target's rows. Its ids carry on from the highest that the source ever gave out."""
    fields, table, database = model._meta.concrete_fields, model._meta.db_table, connections[target]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with database.cursor() as cursor, database.wrap_database_errors:
        cursor.execute(f'DELETE FROM "{table}"')
        with cursor.copy(f'COPY "{table}" ({columns}) FROM STDIN') as stream:
            for row in _rows(model, DEFAULT_DB_ALIAS):
                stream.write_row([_prepared(field, value, database) for field, value in zip(fields, row, strict=True)])
        if key := model._meta.auto_field:
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)",
                [f'"{table}"', key.column, _last_id(table) + 1],
            )


def checksum(model: Model, database: str) -> tuple[int, int]:
    """Returns the number of rows, and a sum over all their values that does not depend on their order."""
    rows = total = 0
    for row in _rows(model, database):
        rows += 1
        total += int.from_bytes(sha256(json.dumps(row, sort_keys=True, default=_text).encode()).digest())
    return rows, total


def _rows(model: Model, database: str) -> Iterator[tuple[Any, ...]]:
    names = [field.attname for field in model._meta.concrete_fields]
    return model._base_manager.using(database).order_by().values_list(*names).iterator(_ROWS_AT_A_TIME)


def _prepared(field: "models.Field[Any, Any]", value: Any, database: Any) -> Any:
    if isinstance(field, models.JSONField) and (value is not None or not field.null):
        return json.dumps(value)
    return value if isinstance(field, models.BinaryField) else field.get_db_prep_save(value, database)


def _text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return sha256(value).hexdigest()
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return str(value.normalize() if isinstance(value, Decimal) else value)


def _last_id(table: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [table])
        return int(cursor.fetchone()[0])
