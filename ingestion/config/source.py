import codecs
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from bunkerflow.contract.jsontext import Number
from ingestion.config.base import Section
from ingestion.config.folder import Folder
from ingestion.config.kafka import Kafka
from ingestion.config.pull import Pull
from ingestion.values import names
from ingestion.values.amounts import labels
from ingestion.values.dialect import DateOrder, DecimalMark, Dialect


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def known_encoding(name: str) -> str:
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding, such as cp1251 or shift_jis") from None
    return codecs.lookup(name).name


class Source(Section):
    id: Annotated[tuple[names.Selector, ...], BeforeValidator(_as_list)] = ()
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    timezone: ZoneInfo = ZoneInfo("UTC")
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    sheet: str | None = None
    short_rows: Literal["reject", "pad"] = "reject"
    on_change: Literal["amend", "hold"] = "amend"
    stale_after_seconds: int | None = Field(default=None, gt=0)
    cancelled_statuses: tuple[str, ...] = ()
    live_statuses: tuple[str, ...] = ()
    fields: dict[str, names.Selector] = {}
    ignore: Annotated[tuple[names.Selector, ...], BeforeValidator(_as_list)] = ()
    defaults: dict[str, Any] = {}
    pull: Pull | None = None
    kafka: Kafka | None = None
    folder: Folder | None = None

    @field_validator("fields", "defaults")
    @classmethod
    def _contract_fields_only(cls, table: dict[str, Any]) -> dict[str, Any]:
        if unknown := [name for name in table if name not in names.FIELDS]:
            raise ValueError(f"unknown key {', '.join(unknown)}; the fields are {', '.join(names.FIELDS)}")
        return table

    @field_validator("defaults")
    @classmethod
    def _as_a_record_holds_them(cls, defaults: dict[str, Any]) -> dict[str, str]:
        return {name: _record_value(name, value) for name, value in defaults.items()}

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect(self.decimal, self.date_order, self.timezone.key)

    @cached_property
    def field_map(self) -> names.FieldMap:
        return names.FieldMap(self.fields, self.id, self.ignore)

    @cached_property
    def assumed(self) -> labels.Label:
        """The currency and the unit of its `defaults`."""
        currency, unit = (labels.read(self.defaults.get(name, "")) or labels.NO_LABEL for name in ("currency", "unit"))
        return labels.Label(currency.currency, unit.unit)


def _record_value(name: str, value: Any) -> str:
    if type(value) in (int, Decimal):
        return Number(value)
    if isinstance(value, date | datetime):
        return value.isoformat()
    if isinstance(value, str):
        return value
    raise ValueError(f"{name} must be text, a number or a date")
