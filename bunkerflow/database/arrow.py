"""Arrow tables to and from the database. Apart from `sql`, so that only the processes that need Arrow load it."""

from binascii import unhexlify
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
from django.db import connection
from django.db.models import Model, QuerySet
from pyarrow import csv

from bunkerflow.database import copy_format, sql

_ROWS_AT_A_TIME = 5_000
# Fewer rows than this are sent sooner one by one than they are encoded as columns.
_WORTH_COLUMNS = 200


def table(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    """Reads a query's rows as an Arrow table. `rows` is a `values_list` with the schema's columns."""
    with streaming(rows, schema, _ROWS_AT_A_TIME) as portions:
        return pa.concat_tables([schema.empty_table(), *portions])


def streaming(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema, size: int) -> closing[Generator[pa.Table]]:
    """Gives what `table` does, from one query, `size` rows at a time. Make no other query inside the block."""
    return closing((_copied if connection.vendor == "postgresql" else _fetched)(rows, schema, size))


def insert(model: type[Model], rows: pa.Table, **constants: int) -> None:
    """Inserts rows whose keys are known to be new. The columns, and the constants, are named as the model's fields."""
    for name, value in constants.items():
        rows = rows.append_column(name, pa.repeat(pa.scalar(value, pa.int64()), len(rows)))
    names = rows.column_names
    if len(rows) < _WORTH_COLUMNS:
        sql.insert(model, names, list(zip(*(column.to_pylist() for column in rows.columns), strict=True)))
    elif connection.vendor == "postgresql":
        content = copy_format.encode(rows, sql.database_types(model, names))
        with sql.copying_into(model, names) as copy:
            copy.write(content)
    else:
        shared: dict[str, Any] = {}
        varied: dict[str, list[Any]] = {}
        for name, values, database_type in zip(names, rows.columns, sql.database_types(model, names), strict=True):
            if varied and copy_format.is_constant(values.combine_chunks()):
                shared[name] = _as_sqlite_stores(values[:1], database_type)[0].as_py()
            else:
                varied[name] = _as_sqlite_stores(values, database_type).to_pylist()
        sql.insert_prepared(model, list(varied), zip(*varied.values(), strict=True), **shared)


def _as_sqlite_stores(values: pa.ChunkedArray, database_type: str) -> pa.ChunkedArray:
    """Writes the values as Django would."""
    match database_type:
        case "datetime":
            return pc.replace_substring(values.cast(pa.timestamp("us")).cast(pa.string()), ".000000", "")
        case "date" | "decimal":
            return values.cast(pa.string())
        case "char":  # a UUID
            return pc.replace_substring(values, "-", "")
    return values


def _copied(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema, size: int) -> Generator[pa.Table]:
    """Reads the rows through PostgreSQL's COPY.

    No value becomes a Python object, which makes this several times as fast.
    """
    if rows.query.is_empty():
        return
    query, parameters = rows.query.sql_with_params()
    statement = f"COPY ({query}) TO STDOUT (FORMAT csv)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement, parameters) as copy:
        lines = iter(copy)
        # The blank line keeps a first value that begins like a byte order mark whole.
        while len(text := b"".join([b"\n", *islice(lines, size)])) > 1:
            yield _parsed(text, schema)


def _parsed(text: bytes, schema: pa.Schema) -> pa.Table:
    rows = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(use_threads=False, column_names=schema.names, skip_rows=1, block_size=len(text)),
        csv.ParseOptions(newlines_in_values=True),
        # PostgreSQL writes null as nothing, and quotes the empty string. "NULL" and "N/A" are just text.
        csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        ),
    )
    for index, field in enumerate(schema):
        if field.type == pa.binary():  # written as \x and hex digits
            values = [each and unhexlify(each[2:]) for each in rows[index].to_pylist()]
            rows = rows.set_column(index, field, pa.array(values, field.type))
    return rows


def _fetched(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema, size: int) -> Generator[pa.Table]:
    remaining = rows.iterator()
    while portion := list(islice(remaining, size)):
        columns = zip(zip(*portion, strict=True), schema.types, strict=True)
        yield pa.table([_array(*column) for column in columns], schema=schema)


def _array(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    return pa.array(map(str, values) if isinstance(values[0], UUID) else values, kind)
