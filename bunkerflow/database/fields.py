"""Column types and expressions that behave the same on both databases."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.functions import Cast, Round
from django.db.models.sql.compiler import SQLCompiler

from bunkerflow.database import any_case

any_case.register()

_TextField = models.TextField[str, str] if TYPE_CHECKING else models.TextField


class KeyField(_TextField):  # type: ignore[valid-type,misc]
    """Text that is compared byte by byte, as SQLite does: faster to index, and in one order everywhere."""

    def db_parameters(self, connection: BaseDatabaseWrapper) -> Any:
        return {**super().db_parameters(connection), "collation": "C" if connection.vendor == "postgresql" else None}


@models.Field.register_lookup
class Among(models.Lookup):  # type: ignore[type-arg]
    """`field__among=values` is `__in` for thousands of values.

    They travel as one JSON parameter, so no limit on parameters applies, and the planner probes the index
    even while its statistics are stale. Pass a set: Django inspects each item of a list.
    """

    lookup_name = "among"
    prepare_rhs = False

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        kind = "text" if isinstance(self.lhs.output_field, KeyField) else self.lhs.output_field.cast_db_type(connection)
        values = f"ARRAY(SELECT json_array_elements_text(%s::json)::{kind})"
        return f"{column} = ANY({values})", [*params, json_array(list(self.rhs))]

    def as_sqlite(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        values = list(self.rhs)
        if isinstance(self.lhs.output_field, models.UUIDField):
            values = [str(value).replace("-", "") for value in values]
        return f"{column} IN (SELECT value FROM json_each(%s))", [*params, json_array(values)]


def json_array(values: list[Any]) -> str:
    return msgspec.json.encode(values).decode()


def units(field: str, places: int) -> Cast:
    """Casts a decimal column as a whole number of its last place.

    SQLite holds decimals as floats. One of up to 15 digits reads back exactly, but a sum of them does not,
    so arithmetic in the database is done on these integers.
    """
    return Cast(Round(models.F(field) * 10**places), models.BigIntegerField())


def from_units(count: int | Decimal | None, places: int) -> Decimal:
    return Decimal(count or 0).scaleb(-places)
