"""Finds stored values that cannot be read as their column's type, and leaves their rows out of a query."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import msgspec
from django.db import DataError, OperationalError, connection, models
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from zstandard import ZstdError

SYMPTOMS = (
    *(ValueError, TypeError, ArithmeticError, AttributeError, LookupError),
    *(msgspec.MsgspecError, ZstdError, OperationalError, DataError),
)
"""What reading a damaged value may raise. So may other faults: only `scan` can tell."""

Model = type[models.Model]
Readers = Mapping[tuple[Model, str], Callable[[bytes], object]]
"""For a column whose bytes have a form of their own, a function that raises if they are not in it."""
Rows = TypeVar("Rows", bound=QuerySet[Any, Any])

_PARSERS: dict[str, Callable[[str], object]] = {
    "DateTimeField": datetime.fromisoformat,
    "DateField": date.fromisoformat,
    "UUIDField": UUID,
    "JSONField": json.loads,
    "BooleanField": ["0", "1", "false", "true"].index,
}
# PostgreSQL refuses any unreadable value of other kinds. Of these it takes more than Python can hold, such as infinity.
_WIDER_KINDS = ("DateField", "DateTimeField", "DecimalField")
_READABLE_TIMES = datetime(1900, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_BLOBS_AT_A_TIME, _ROWS_AT_A_TIME = 8, 2_000


class Damage(NamedTuple):
    model: Model
    row: str
    """Finds the row even if its primary key is what is damaged."""
    key: str
    column: str
    value: bytes

    def __str__(self) -> str:
        return f"{self.model._meta.db_table}.{self.column} of row {self.key} cannot be read: {self.value[:40]!r}."


def scan(tables: Iterable[Model], readers: Readers | None = None, columns: Collection[str] = ()) -> Iterator[Damage]:
    """Reads every value, or those of the key and `columns`, as bytes, so that nothing is converted on the way."""
    for model in tables:
        chosen = [
            field
            for field in model._meta.concrete_fields
            if not columns or field.name in columns or field in model._meta.pk_fields
        ]
        checks = {
            field: _check(field, read)
            for field in chosen
            if (read := (readers or {}).get((model, field.name))) or not _is_guaranteed(field)
        }
        suspects = {field: check for field, check in checks.items() if _is_suspect(field, check)}
        if suspects:
            yield from _damaged(model, suspects)


def _is_guaranteed(field: Any) -> bool:
    """Whether the database itself refuses whatever could not be read."""
    return connection.vendor == "postgresql" and _kind(field) not in _WIDER_KINDS


def _is_suspect(field: Any, check: Callable[[bytes], None]) -> bool:
    """Checks each distinct value once. Blobs are all distinct, so they are left to be read with their rows."""
    if isinstance(field, models.BinaryField):
        return True
    rows = field.model._base_manager.order_by()
    if connection.vendor == "postgresql" and isinstance(field, models.DateField):  # it can only be out of range
        rows = rows.exclude(**{f"{field.name}__range": _READABLE_TIMES})
    values = rows.values_list(_tagged(field), flat=True).distinct()
    return not all(_passes(check, value) for value in values.iterator())


def _damaged(model: Model, checks: Mapping[Any, Callable[[bytes], None]]) -> Iterator[Damage]:
    fields = list(dict.fromkeys([*model._meta.pk_fields, *checks]))
    has_blobs = any(isinstance(field, models.BinaryField) for field in fields)
    rows = model._base_manager.order_by().values_list(_row(model), *map(_tagged, fields))
    for row, *tagged in rows.iterator(_BLOBS_AT_A_TIME if has_blobs else _ROWS_AT_A_TIME):
        values = dict(zip(fields, tagged, strict=True))
        for field, check in checks.items():
            if not _passes(check, values[field]):
                key = ", ".join(bytes(values[each])[1:].decode(errors="replace") for each in model._meta.pk_fields)
                yield Damage(model, row, key, field.name, bytes(values[field])[1:])


def _passes(check: Callable[[bytes], None], tagged: bytes | memoryview | None) -> bool:
    try:
        if tagged is not None:
            check(bytes(tagged))
    except SYMPTOMS:
        return False
    return True


def _kind(field: Any) -> str:
    return str((field.target_field if field.is_relation else field).get_internal_type())


def without(rows: Rows, found: Iterable[Damage]) -> Rows:
    damaged = {each.row for each in found if each.model is rows.model}
    return rows.alias(stored_row=_row(rows.model)).exclude(stored_row__among=damaged) if damaged else rows


def only(rows: Rows, found: Iterable[Damage]) -> Rows:
    damaged = {each.row for each in found if each.model is rows.model}
    return rows.alias(stored_row=_row(rows.model)).filter(stored_row__among=damaged)


def _check(field: Any, read: Callable[[bytes], object] | None) -> Callable[[bytes], None]:
    kind = _kind(field)
    parse = _PARSERS.get(kind, int if kind.endswith(("IntegerField", "AutoField")) else str)

    def check(tagged: bytes) -> None:
        is_blob, value = tagged.startswith(b"b"), tagged[1:]
        if is_blob != (kind == "BinaryField"):
            raise TypeError
        if kind == "DecimalField" and abs(Decimal(value.decode())) >= 10 ** (field.max_digits - field.decimal_places):
            raise ValueError
        if not is_blob:
            parse(value.decode())
        if read:
            read(value)

    return check


def _tagged(field: Any) -> RawSQL:
    """Selects a value's bytes, behind a letter that is "b" if it is stored as a blob."""
    column = f'"{field.model._meta.db_table}"."{field.column}"'
    if connection.vendor == "sqlite":
        tagged = f"CAST(substr(typeof({column}), 1, 1) || {column} AS BLOB)"
    elif isinstance(field, models.BinaryField):
        tagged = f"'b'::bytea || {column}"
    else:
        tagged = f"convert_to('t' || {column}::text, 'UTF8')"
    return RawSQL(tagged, [], models.BinaryField())


def _row(model: Model) -> RawSQL:
    table = f'"{model._meta.db_table}"'
    key = ", ".join(f'{table}."{field.column}"' for field in model._meta.pk_fields)
    row = f"{table}.rowid" if connection.vendor == "sqlite" else f"ROW({key})"
    return RawSQL(f"CAST({row} AS text)", [], models.TextField())
