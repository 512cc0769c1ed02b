"""Queries whose SQL is built once. For a single push, building it would take longer than running it."""

from collections.abc import Callable, Collection
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet

from bunkerflow.database.fields import json_array


class Query:
    """Wraps a function that gives a `values_list`, and uses each of its arguments only in `__among` lookups of text."""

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
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(statement, [given.get(each, each) for each in parameters])
            return list(map(tuple, compiler.apply_converters(cursor.fetchall(), converters)))
