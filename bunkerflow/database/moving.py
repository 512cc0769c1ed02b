"""Moves the whole SQLite database into an empty PostgreSQL one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.utils import ConnectionHandler

from bunkerflow.database import copying, damage, retirement, schema
from bunkerflow.database.damage import Model

_TARGET = "target"
_FILLED_BY_MIGRATING = {
    *["django_migrations", "django_content_type"],
    *["auth_permission", "auth_group", "auth_group_permissions"],
}


class Refused(Exception):
    """The move cannot be made. Neither database was changed."""


def move(target: dict[str, Any], finish: Callable[[str, dict[str, int]], object]) -> dict[str, int]:
    """Returns each table's rows. `target` is an entry of `DATABASES`.

    `finish` is given the target's alias and those counts, and what it writes there commits with the move.

    Writers wait meanwhile, and are refused from then on. The source is retired before the target commits, so at no
    moment do both take writes. A move that is interrupted leaves the target as it was, and can be run again.
    """
    tables = [model for model in apps.get_models(include_auto_created=True) if _has_table(model)]
    known = {model._meta.db_table for model in tables} | _FILLED_BY_MIGRATING
    if unknown := set(connection.introspection.table_names()) - known:
        raise Refused(f"SQLite has tables that are not BunkerFlow's, and would be left behind: {_listed(unknown)}.")
    with _connected(target), transaction.atomic(_TARGET):
        _prepare(known)
        with transaction.atomic():
            if found := next(damage.scan(tables), None):
                raise Refused(f"{found} Run `bunkerflow reconcile --repair` first.")
            rows = {model._meta.db_table: _copy(model) for model in tables}
            finish(_TARGET, rows)
            connections[_TARGET].check_constraints()
            connections[_TARGET].cursor().execute(f"ANALYZE {_quoted(set(rows))}")
            retirement.retire()
    return rows


def _has_table(model: Model) -> bool:
    return model._meta.managed and not model._meta.proxy


@contextmanager
def _connected(target: dict[str, Any]) -> Iterator[None]:
    database = connections[_TARGET] = ConnectionHandler({DEFAULT_DB_ALIAS: target})[DEFAULT_DB_ALIAS]
    try:
        yield
    finally:
        database.close()
        del connections[_TARGET]


def _prepare(known: set[str]) -> None:
    """Migrates the target, once it is known to be empty. Nobody else can write to it before the commit."""
    source, target = connections[DEFAULT_DB_ALIAS], connections[_TARGET]
    present = set(target.introspection.table_names())
    if foreign := present - known:
        raise Refused(f"The target is not empty: it has the tables {_listed(foreign)}. Create a new database.")
    with target.cursor() as cursor:
        if checked := present - _FILLED_BY_MIGRATING:
            cursor.execute(f"LOCK TABLE {_quoted(checked)} IN EXCLUSIVE MODE")
        if filled := {name for name in checked if cursor.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchone()}:
            raise Refused(f"The target is not empty: it has rows in {_listed(filled)}. Create a new database.")
    connections[DEFAULT_DB_ALIAS] = target  # migrations, and what follows them, use the default database
    try:
        schema.migrate()
    finally:
        connections[DEFAULT_DB_ALIAS] = source
        apps.get_model("contenttypes", "ContentType").objects.clear_cache()
    target.check_constraints()


def _copy(model: Model) -> int:
    copying.copy(model, _TARGET)
    original = copying.checksum(model, DEFAULT_DB_ALIAS)
    if copying.checksum(model, _TARGET) != original:
        raise Refused(f"The copy of {model._meta.db_table} differs from the original.")
    return original[0]


def _listed(names: set[str]) -> str:
    return ", ".join(sorted(names))


def _quoted(names: set[str]) -> str:
    return _listed({f'"{name}"' for name in names})
