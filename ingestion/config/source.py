import codecs
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from bunkerflow.contract.fields import Document
from bunkerflow.contract.jsontext import Number
from ingestion.config.base import Section
from ingestion.config.folder import Folder
from ingestion.config.kafka import Kafka
from ingestion.config.pull import Pull
from ingestion.values import names
from ingestion.values.amounts import labels
from ingestion.values.dialect import DateOrder, DecimalMark, Dialect
from ingestion.values.sides import read_side
from ingestion.values.text import name_key

_CREDIT_TYPES = ("credit", "credit note", "credit memo")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def known_encoding(name: str) -> str:
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding, such as cp1251 or shift_jis") from None
    return codecs.lookup(name).name


Words = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Source(Section):
    document: Document | None = None
    credit_types: Words = ()
    fees: Words = ()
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
    def _contract_fields_only(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        known = names.fields_of(info.data.get("document"))
        if unknown := [name for name in table if name not in known]:
            hint = "; some others need another document setting" if set(unknown) & set(names.ALL_FIELDS) else ""
            raise ValueError(f"unknown key {', '.join(unknown)}; the fields are {', '.join(known)}{hint}")
        return table

    @field_validator("defaults")
    @classmethod
    def _as_a_record_holds_them(cls, defaults: dict[str, Any]) -> dict[str, str]:
        return {name: _record_value(name, value) for name, value in defaults.items()}

    @model_validator(mode="after")
    def _suits_its_document(self) -> Self:
        if (self.credit_types or self.fees) and self.document is not Document.INVOICE:
            raise ValueError('credit_types and fees need document = "invoice"')
        if "side" in self.defaults:
            read_side(self.defaults["side"])
        return self

    @cached_property
    def default_side(self) -> str | None:
        return read_side(self.defaults["side"]) if "side" in self.defaults else None

    @cached_property
    def field_names(self) -> list[str]:
        """The contract's fields that its records can have."""
        return [name for name in names.fields_of(self.document) if name != names.CUSTOMER]

    @cached_property
    def undeclared(self) -> "Source":
        """The same source as it was read before it declared `document`."""
        own = {name: getattr(self, name) for name in Source.model_fields}
        for table in ("fields", "defaults"):
            own[table] = {name: value for name, value in own[table].items() if name in names.FIELDS}
        own.update(document=None, id=())
        return Source.model_construct(self.model_fields_set | {"document", "id"}, **own)

    def is_credit_type(self, invoice_type: str | None) -> bool:
        return name_key(invoice_type or "") in self._credit_keys

    def is_fee_product(self, product: str | None) -> bool:
        return name_key(product or "") in self._fee_keys

    @cached_property
    def _credit_keys(self) -> set[str]:
        return set(map(name_key, (*_CREDIT_TYPES, *self.credit_types))) - {""}

    @cached_property
    def _fee_keys(self) -> set[str]:
        return set(map(name_key, self.fees)) - {""}

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect(self.decimal, self.date_order, self.timezone.key)

    @cached_property
    def field_map(self) -> names.FieldMap:
        return names.FieldMap(self.fields, self.id, self.ignore, self.document)

    @cached_property
    def placed_columns(self) -> set[str]:
        """The keys of the names by which it selects one of several columns with the same title."""
        return {name_key(name) for name in (*self.fields.values(), *self.id, *self.ignore) if "(column " in name}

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
