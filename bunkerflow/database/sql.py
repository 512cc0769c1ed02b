"""Bulk statements and locks. A call costs one round trip, or hardly more, however many rows it covers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from typing import Any
from zlib import crc32

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

# Enough that unrelated small batches seldom meet, and few enough to fit PostgreSQL's default lock table.
_LOCK_STRIPES = 64
_ROWS_IN_A_STATEMENT = 2000  # SQLite limits a statement's parameters
_ROWS_IN_AN_INSERT = 50  # each statement hands Python's lock to the other threads, and waits to get it back
_PASSED_AS_IS = (
    models.CharField,
    models.TextField,
    models.IntegerField,
    models.BinaryField,
    models.ForeignKey,
)

# psycopg would want a UUID object and a parsed document, which take longer to make than to send.
_WIRE_FORMS: dict[str, Callable[[Any], bytes | None]] = {
    "uuid": lambda value: value and bytes.fromhex(str(value).replace("-", "")),
    "jsonb": lambda text: text and b"\x01" + text.encode(),
}

Row = Sequence[Any]


def lock(scope: str, keys: Iterable[str]) -> None:
    """Waits until no other transaction holds any of the keys, and holds them until this one ends.

    Locks are taken in one order, so two calls cannot deadlock. SQLite has one writer at a time already.
    """
    if connection.vendor != "postgresql":
        return
    stripes: set[int] = set()
    for key in keys:
        stripes.add(crc32(key.encode()) % _LOCK_STRIPES)
        if len(stripes) == _LOCK_STRIPES:
            break
    with connection.cursor() as cursor:
        cursor.execute(
            # A holder that is paused, or whose machine has vanished, must not keep everyone else waiting.
            "SELECT set_config('idle_in_transaction_session_timeout', '30s', true), pg_advisory_xact_lock(%s, stripe)"
            " FROM unnest(%s::int[]) AS stripe",
            [crc32(scope.encode()) >> 1, sorted(stripes)],
        )


def insert(model: type[models.Model], names: Sequence[str], rows: Sequence[Row]) -> None:
    """Inserts rows whose keys are known to be new. A JSON column takes its JSON as text."""
    if not rows:
        return
    if connection.vendor != "postgresql":
        insert_prepared(model, names, _prepared(model, names, rows))
        return
    kinds = database_types(model, names)
    columns = zip(kinds, zip(*rows, strict=True), strict=True)
    sent = [map(_WIRE_FORMS[kind], column) if kind in _WIRE_FORMS else column for kind, column in columns]
    with copying_into(model, names) as copy:
        copy.set_types(["bytea" if kind in _WIRE_FORMS else kind for kind in kinds])
        for row in zip(*sent, strict=True):
            copy.write_row(row)


@contextmanager
def copying_into(model: type[models.Model], names: Sequence[str]) -> Iterator[Any]:
    """Opens a binary COPY on PostgreSQL."""
    statement = f"COPY {_target(model, names)} FROM STDIN (FORMAT binary)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        yield copy


def insert_prepared(model: type[models.Model], names: Sequence[str], rows: Iterable[Row], **constants: Any) -> None:
    """Inserts rows whose values, like those that all rows share, are already in the form that SQLite stores."""
    values, step = chain.from_iterable(rows), _ROWS_IN_AN_INSERT * len(names)
    portions = iter(lambda: list(islice(values, step)), [])
    # A failure undoes the caller's transaction, so SQLite need not copy each page to be able to undo the statement.
    verb = "INSERT OR FAIL" if connection.in_atomic_block else "INSERT"
    head = f"{verb} INTO {_target(model, [*names, *constants])} SELECT *{', %s' * len(constants)}"
    with connection.cursor() as cursor:
        for length, alike in groupby(portions, len):
            placeholders = ", ".join([f"({_placeholders(names)})"] * (length // len(names)))
            parameters = ([*constants.values(), *portion] for portion in alike)
            cursor.executemany(f"{head} FROM (VALUES {placeholders})", parameters)  # type: ignore[arg-type]


def database_types(model: type[models.Model], names: Sequence[str]) -> list[str]:
    """Names each column's type, without its parameters."""
    database = connections[DEFAULT_DB_ALIAS]
    return [field.db_type(database).partition("(")[0] for field in _fields(model, names)]


def update(model: type[models.Model], names: Sequence[str], keys: Sequence[str], rows: Sequence[Row]) -> None:
    """Sets other values in each of many rows. A row holds the values for `names`, then those for `keys`."""
    if not rows:
        return
    assignments = ", ".join(f"{column} = %s" for column in _columns(model, names))
    condition = " AND ".join(f"{column} = %s" for column in _columns(model, keys))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {_table(model)} SET {assignments} WHERE {condition}",
            _prepared(model, [*names, *keys], rows),
        )


def add_or_insert(model: type[models.Model], keys: Sequence[str], total: str, latest: str, rows: Sequence[Row]) -> None:
    """Adds to `total` and overwrites `latest` in each row, which is created if need be."""
    if not rows:
        return
    names = [*keys, total, latest]
    *key_columns, total, latest = columns = _columns(model, names)
    ordered = _prepared(model, names, sorted(rows, key=tuple))
    with connection.cursor() as cursor:
        for start in range(0, len(ordered), _ROWS_IN_A_STATEMENT):
            portion = ordered[start : start + _ROWS_IN_A_STATEMENT]
            cursor.execute(
                f"INSERT INTO {_table(model)} ({', '.join(columns)}) "
                f"VALUES {', '.join([f'({_placeholders(names)})'] * len(portion))} "
                f"ON CONFLICT ({', '.join(key_columns)}) DO UPDATE "
                f"SET {total} = {_table(model)}.{total} + excluded.{total}, {latest} = excluded.{latest}",
                [value for row in portion for value in row],
            )


def _target(model: type[models.Model], names: Sequence[str]) -> str:
    return f"{_table(model)} ({', '.join(_columns(model, names))})"


def _table(model: type[models.Model]) -> str:
    return f'"{model._meta.db_table}"'


def _fields(model: type[models.Model], names: Sequence[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def _columns(model: type[models.Model], names: Sequence[str]) -> list[str]:
    return [f'"{field.column}"' for field in _fields(model, names)]


def _placeholders(names: Sequence[str]) -> str:
    return ", ".join(["%s"] * len(names))


def _prepared(model: type[models.Model], names: Sequence[str], rows: Sequence[Row]) -> list[Row]:
    database = connections[DEFAULT_DB_ALIAS]  # not the proxy, which looks the connection up at every use
    columns: list[Iterable[Any]] = list(zip(*rows, strict=True))
    for index, field in enumerate(_fields(model, names)):
        if not isinstance(field, (*_PASSED_AS_IS, models.JSONField)):
            columns[index] = [field.get_db_prep_save(value, database) for value in columns[index]]
    return list(zip(*columns, strict=True))
