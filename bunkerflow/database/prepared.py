"""Statements whose SQL is built once. For a single push, building it would take longer than running it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import Model, QuerySet

from bunkerflow.database.fields import json_array

Row = TypeVar("Row", bound=Model)


class Query:
    """Wraps a function that gives a `values_list`, and uses each of its arguments only in `__among` lookups of text.

    A JSON column among the values must be cast to text.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self._build = build
        self._compiled: tuple[str, tuple[Any, ...], Any, Any] | None = None

    def __call__(self, *arguments: Collection[str]) -> list[tuple[Any, ...]]:
        stand_ins = [[f"\0{place}"] for place in range(len(arguments))]
        if self._compiled is None:
            compiler = self._build(*map(set, stand_ins)).query.get_compiler(DEFAULT_DB_ALIAS)
            statement, parameters = compiler.as_sql()
            converters = compiler.get_converters([column for column, _, _ in compiler.select])
            self._compiled = statement, parameters, compiler, converters
        statement, parameters, compiler, converters = self._compiled
        # PostgreSQL sorts the values too, but more slowly.
        given = {
            json_array(each): json_array(sorted(values)) for each, values in zip(stand_ins, arguments, strict=True)
        }
        with _cursor() as cursor:
            cursor.execute(statement, [given.get(each, each) for each in parameters])
            return list(map(tuple, compiler.apply_converters(cursor.fetchall(), converters)))


def create(row: Row) -> Row:
    """Inserts a row of a model that has an automatic id, and gives it that id. It sends no signal."""
    database, (statement, fields) = connections[DEFAULT_DB_ALIAS], _insert(type(row))
    with _cursor() as cursor:
        cursor.execute(statement, [each.get_db_prep_save(each.pre_save(row, True), database) for each in fields])
        [(row.pk,)] = cursor.fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@cache
def _insert(model: type[Model]) -> tuple[str, list[Any]]:
    fields = [each for each in model._meta.concrete_fields if not each.primary_key]
    columns, values = ", ".join(f'"{each.column}"' for each in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({values}) RETURNING id', fields


@contextmanager
def _cursor() -> Iterator[CursorWrapper]:
    """Gives a cursor that sends values as they are. Django's writes them into the statement, a blob in hex digits."""
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            psycopg = database.Database  # type: ignore[attr-defined]
            cursor.cursor = psycopg.Cursor(database.connection)
            cursor.cursor.format = psycopg.pq.Format.BINARY
        yield cursor
