"""Reads a record's values into the contract's types and units, collecting every failure."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from bunkerflow.contract.events import PRICE_PLACES, TONNE_PLACES
from bunkerflow.contract.problems import Problem, quote
from ingestion.config.source import Source
from ingestion.pipeline.records import Dialect, Version
from ingestion.values import identity, names, statuses, times
from ingestion.values.amounts import conversion, labels, measures, numbers, units
from ingestion.values.amounts.currencies import USD
from ingestion.values.amounts.labels import Label
from ingestion.values.codes import BadValue
from ingestion.values.text import read_name, read_text
from ingestion.values.unused import doubts

Value = TypeVar("Value")


class Draft(msgspec.Struct, gc=False):
    """A trade that has been read but not yet checked. A value that could not be read is None."""

    problems: list[Problem]
    is_cancellation: bool = False
    version: Version | None = None
    trade_reference: str | None = None
    vessel: str | None = None
    port: str | None = None
    product: str | None = None
    quantity_mt: Decimal | None = None
    price_usd_per_mt: Decimal | None = None
    counterparty: str | None = None
    traded_at: datetime | None = None


def normalize(mapped: names.Mapped, source: Source, dialect: Dialect) -> Draft:
    draft, values = Draft([]), source.defaults | mapped.values
    reader = _Reader(mapped, values, source, dialect, draft.problems)
    read = reader.read

    if "sourceVersion" in values:
        draft.version = read("sourceVersion", times.read_version, "sourceVersion", dialect)
    if "status" in values and read("status", statuses.read_status, source.cancelled_statuses, source.live_statuses):
        draft.is_cancellation = True
        return draft

    draft.trade_reference = read("tradeReference", identity.reference)
    draft.vessel = read("vesselImo", read_text, "invalid_imo")
    draft.port = read("port", read_name, "invalid_locode")
    draft.product = read("product", read_name, "unknown_product")
    quantity, price = reader.amount("quantityMt"), reader.amount("priceUsdPerMt")
    draft.quantity_mt = reader.converted(quantity, reader.tonnes_per_unit(quantity), TONNE_PLACES)
    draft.price_usd_per_mt = reader.converted(price, reader.dollars_per_unit(price), PRICE_PLACES)
    draft.counterparty = read("counterparty", identity.counterparty)
    draft.traded_at = read("tradedAtUtc", times.read_trade_time, values.get("tradeTime"), dialect)
    if mapped.unused:
        stated = {measures.SCALES[each.field] for each in (quantity, price) if each.scale is not None}
        doubted = doubts.in_doubt(quantity.says, price.says, stated & mapped.values.keys())
        convertible = [each.field for each in (quantity, price) if each.is_convertible]
        draft.problems += doubts.problems(mapped.unused, doubted, convertible, source.assumed)
    return draft


class _Amount(msgspec.Struct, gc=False):
    field: str
    number: Any
    label: Label
    """What stood beside the number."""
    name: str
    """The record's name for it, or blank where the name has no say in its measure."""
    scale: Any
    """The `unit` or `currency` that applies to it, or None."""
    is_convertible: bool
    """It has the contract's own name, and the record has no `unit` or `currency` to convert it."""

    @property
    def says(self) -> Label:
        named = labels.of_name(self.field if self.is_convertible else self.name)
        return Label(self.label.currency or named.currency, self.label.unit or named.unit)


class _Reader(msgspec.Struct, gc=False):
    mapped: names.Mapped
    values: dict[str, Any]
    source: Source
    dialect: Dialect
    problems: list[Problem]

    def read(self, field: str, reader: Callable[..., Value], *arguments: Any) -> Value | None:
        if field not in self.values:
            self.problems.append(Problem(field, "required", _missing(field, self.source.field_map)))
            return None
        return self.attempt(field, reader, self.values[field], *arguments)

    def attempt(self, field: str, reader: Callable[..., Value], *arguments: Any) -> Value | None:
        try:
            return reader(*arguments)
        except BadValue as error:
            self.problems.append(error.of(field))
            return None

    def amount(self, field: str) -> _Amount:
        """A name that says MT or USD is final.

        Only the contract's own name, spelled exactly so, is just the place of the amount, which `unit` or `currency`
        converts. Even that is final beside a plain `quantity` or `price`, to which they then belong.
        """
        number, label = labels.split(self.values.get(field))
        name, scale = self.mapped.names.get(field, ""), self.values.get(measures.SCALES[field])
        if name == field and field not in self.mapped.doubled:
            return _Amount(field, number, label, "", scale, is_convertible=scale is None)
        return _Amount(field, number, label, name, None if measures.is_final(field, name) else scale, False)

    def converted(self, amount: _Amount, factor: Decimal | None, places: Decimal) -> Decimal | None:
        field, declared = amount.field, self.dialect.decimal
        if field not in self.values:
            return self.read(field, Decimal)
        if factor is None:
            # Its range is unknown without the factor, but whether it is a number can still be reported.
            self.attempt(field, numbers.readings, amount.number, declared)
            return None
        settled = self.dialect.settled.get(field)
        return self.attempt(field, conversion.read_amount, amount.number, factor, places, declared, settled)

    def tonnes_per_unit(self, quantity: _Amount) -> Decimal | None:
        blamed = quantity.field if quantity.scale is None else "unit"
        unit = self.attempt(blamed, measures.unit, quantity.label, quantity.name, quantity.scale)
        if unit != units.CUBIC_METRES:
            return conversion.TONNES_PER_UNIT[unit] if unit else None
        if "density" in self.values:
            return self.read("density", conversion.tonnes_per_cubic_metre, self.dialect.decimal)
        self.problems.append(Problem("unit", "unsupported_unit", "A quantity in m3 needs its density at 15 °C."))
        return None

    def dollars_per_unit(self, price: _Amount) -> Decimal | None:
        blamed = price.field if price.scale is None else "currency"
        currency = self.attempt(blamed, measures.currency, price.label, price.name, price.scale)
        if currency in (None, USD):
            return conversion.ONE if currency else None
        if "fxRateToUsd" in self.values:
            return self.read("fxRateToUsd", conversion.read_rate, self.dialect.decimal)
        message = f"A price in {quote(currency)} needs fxRateToUsd."
        self.problems.append(Problem("currency", "unsupported_currency", message))
        return None


def _missing(field: str, field_map: names.FieldMap) -> str:
    places = [*([str(field_map.paths[field])] if field in field_map.paths else []), *field_map.names[field]]
    return f"{field} is missing or blank. It is looked for as {', '.join(places)}."
