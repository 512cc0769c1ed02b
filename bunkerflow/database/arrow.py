"""A query's rows as an Arrow table. Apart from `sql`, so that only the processes that need Arrow load it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from uuid import UUID

import pyarrow as pa
from django.db import connection
from django.db.models import QuerySet
from pyarrow import csv

_ROWS_AT_A_TIME = 5_000


def table(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    """`rows` is a `values_list` with the schema's columns."""
    if rows.query.is_empty():
        return schema.empty_table()
    if connection.vendor == "postgresql":
        return _copied(rows, schema)
    return pa.Table.from_batches(_fetched(rows, schema), schema)


def _copied(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    """No value becomes a Python object, which makes this several times as fast."""
    query, parameters = rows.query.sql_with_params()
    text = bytearray()
    statement = f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement, parameters) as lines:
        for line in lines:
            text += line
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(use_threads=False, column_names=schema.names, skip_rows=1),
        csv.ParseOptions(newlines_in_values=True),
        # PostgreSQL writes null as nothing, and quotes the empty string. "NULL" and "N/A" are just text.
        csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        ),
    )


def _fetched(rows: QuerySet[Any, tuple[Any, ...]], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    remaining = rows.iterator()
    while portion := list(islice(remaining, _ROWS_AT_A_TIME)):
        columns = zip(zip(*portion, strict=True), schema.types, strict=True)
        yield pa.record_batch([_array(*column) for column in columns], schema=schema)


def _array(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    return pa.array(map(str, values) if isinstance(values[0], UUID) else values, kind)
