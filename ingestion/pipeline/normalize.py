"""Reads a record's values into the contract's types and units, collecting every failure."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from bunkerflow.contract.events import PRICE_PLACES, TONNE_PLACES
from bunkerflow.contract.problems import Problem, quote
from ingestion.config.source import Source
from ingestion.pipeline import amounts, names, numbers, statuses, times
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.records import Dialect, Version
from ingestion.pipeline.text import read_text

Value = TypeVar("Value")


class Draft(msgspec.Struct, gc=False):
    """A trade that has been read but not yet checked. A value that could not be read is None."""

    problems: list[Problem]
    warnings: list[Problem]
    is_cancellation: bool = False
    is_converted: bool = False
    version: Version | None = None
    trade_reference: str | None = None
    vessel: str | None = None
    port: str | None = None
    product: str | None = None
    quantity_mt: Decimal | None = None
    price_usd_per_mt: Decimal | None = None
    counterparty: str | None = None
    traded_at: datetime | None = None


def normalize(values: dict[str, Any], source: Source, dialect: Dialect) -> Draft:
    """`values` is keyed by contract field, and holds nothing blank."""
    draft = Draft([], [])
    reader = _Reader(values, source, dialect, draft.problems)
    read = reader.read

    if "sourceVersion" in values:
        draft.version = read("sourceVersion", times.read_version, "sourceVersion", dialect)
    if "status" in values and (status := read("status", read_text)):
        cancels = statuses.cancels(status, source.cancelled_statuses, source.live_statuses)
        if cancels:
            draft.is_cancellation = True
            return draft
        if cancels is None:
            message = f"{quote(status)} is not a known status, and was taken to mean that the trade stands."
            draft.warnings.append(Problem("status", "unknown_status", message))

    draft.trade_reference = read("tradeReference", read_text)
    draft.vessel = read("vesselImo", read_text, "invalid_imo")
    draft.port = read("port", read_text, "invalid_locode")
    draft.product = read("product", read_text, "unknown_product")
    draft.quantity_mt = reader.amount("quantityMt", tonnes := reader.tonnes_per_unit(), TONNE_PLACES)
    draft.price_usd_per_mt = reader.amount("priceUsdPerMt", dollars := reader.dollars_per_unit(), PRICE_PLACES)
    draft.is_converted = tonnes is not amounts.ONE or dollars is not amounts.ONE
    draft.counterparty = read("counterparty", read_text)
    draft.traded_at = read("tradedAtUtc", times.read_time, "tradedAtUtc", dialect, draft.warnings)
    return draft


class _Reader(msgspec.Struct, gc=False):
    values: dict[str, Any]
    source: Source
    dialect: Dialect
    problems: list[Problem]

    def read(self, field: str, reader: Callable[..., Value], *arguments: Any) -> Value | None:
        if field not in self.values:
            self.problems.append(Problem(field, "required", _missing(field, self.source.field_map)))
            return None
        try:
            return reader(self.values[field], *arguments)
        except BadValue as error:
            self.problems.append(error.of(field))
            return None

    def amount(self, field: str, factor: Decimal | None, places: Decimal) -> Decimal | None:
        declared = self.dialect.decimal
        if factor is None:
            # Its range is unknown without the factor, but whether it is a number can still be reported.
            self.read(field, numbers.readings, declared)
            return None
        return self.read(field, amounts.read_amount, factor, places, declared, self.dialect.settled.get(field))

    def tonnes_per_unit(self) -> Decimal | None:
        if "unit" not in self.values:
            return amounts.ONE
        known_problems = len(self.problems)
        factor = self.read("unit", amounts.tonnes_per_unit)
        if factor or len(self.problems) > known_problems:
            return factor
        if "density" in self.values:
            return self.read("density", amounts.tonnes_per_cubic_metre, self.dialect.decimal)
        self.problems.append(Problem("unit", "unsupported_unit", "A quantity in m3 needs its density at 15 °C."))
        return None

    def dollars_per_unit(self) -> Decimal | None:
        if "currency" not in self.values:
            return amounts.ONE
        in_dollars = self.read("currency", amounts.is_dollars)
        if in_dollars is not False:
            return amounts.ONE if in_dollars else None
        if "fxRateToUsd" in self.values:
            return self.read("fxRateToUsd", amounts.read_rate, self.dialect.decimal)
        message = f"A price in {quote(self.values['currency'])} needs fxRateToUsd."
        self.problems.append(Problem("currency", "unsupported_currency", message))
        return None


def _missing(field: str, field_map: names.FieldMap) -> str:
    places = [*([str(field_map.paths[field])] if field in field_map.paths else []), *field_map.names[field]]
    return f"{field} is missing or blank. It is looked for as {', '.join(places)}."
