"""For migrations."""

from typing import Any

from django.db.migrations import RunPython


def drop_pattern_indexes(*tables: str) -> RunPython:
    """Drops the second index that Django gives an indexed text column on PostgreSQL, for `LIKE`.

    That of a `KeyField` is an exact copy of the first, and only slows down inserts.
    """

    def drop(apps: Any, editor: Any) -> None:
        with editor.connection.cursor() as cursor:
            names = [
                name for table in tables for name in editor.connection.introspection.get_constraints(cursor, table)
            ]
        for name in names:
            if name.endswith("_like"):
                editor.execute(f"DROP INDEX {editor.quote_name(name)}")

    return RunPython(drop, RunPython.noop)


def store_as_given(table: str, column: str) -> RunPython:
    """Keeps PostgreSQL from trying to compress a column whose values are compressed already."""

    def alter(apps: Any, editor: Any) -> None:
        if editor.connection.vendor == "postgresql":
            editor.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL")

    return RunPython(alter, RunPython.noop)
