"""Reads the payloads of orders, delivery notes and invoices: what each may lack, and what stands in for that."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract import tables
from bunkerflow.contract.fields import BY_NAME, FIELDS, NEEDED, Document, Field, Kind
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.columns import Failure
from ingestion.pipeline.normalize.alike import Alike
from ingestion.pipeline.normalize.amount_rules import PriceRule
from ingestion.pipeline.normalize.column_reader import ColumnReader, totals, with_gaps
from ingestion.pipeline.normalize.lines import is_absent
from ingestion.pipeline.normalize.rules import Rule, Rulebook
from ingestion.values.amounts import notation

_QUANTITY, _PRICE, _TIME, _DATE = "quantityMt", "priceUsdPerMt", "tradedAtUtc", "deliveryDate"
_LEAST, _MOST, _AMOUNT = "quantityMinMt", "quantityMaxMt", "amountUsd"


class DocumentReader:
    """Reads records that `lines.divide` has found to be of one sort."""

    def __init__(self, alike: Alike, reader: ColumnReader, rulebook: Rulebook) -> None:
        self._alike, self._reader, self._rulebook = alike, reader, rulebook
        self._document, self._line, self._count = alike.source.document, alike.line, len(alike.rows)
        self._needed = self._needs()
        self._values: dict[str, pa.Array] = {}

    def payloads(self) -> dict[str, pa.Array]:
        """Gives every column of the payload."""
        values = self._values
        if self._document is Document.ORDER:
            self._read_range()
        elif self._document is Document.DELIVERY:
            self._read_delivery()
        elif self._line.is_fee:
            self._read_fee()
        for field in FIELDS:
            if field.name not in values:
                values[field.name] = self._read(field) if field.is_read else self._nulls(field)
        values["document"] = pa.repeat(str(self._document), self._count)
        if self._line.is_return:
            values[_QUANTITY] = pc.negate(values[_QUANTITY])
        values["totalUsd"] = totals(values[_QUANTITY], values[_PRICE])
        if self._document is Document.INVOICE:
            amounts = pc.coalesce(values[_AMOUNT], pc.abs(values["totalUsd"]))
            values[_AMOUNT] = pc.negate(amounts) if self._line.is_credit else amounts
        if "fxRateToUsd" in self._alike.columns and not self._line.is_fee:
            self._read_agreed_price()
        return {field.column: values[field.name] for field in FIELDS}

    def _needs(self) -> Collection[str]:
        if self._document is Document.INVOICE and not self._line.is_fee:
            return NEEDED[Document.ORDER]
        return NEEDED[self._document or ""]

    def _read(self, field: Field, *, feeds: Field | None = None) -> pa.Array:
        """Reads the field's cells, by the rule of the field that they feed if that is another."""
        rule, is_needed = self._rulebook.rule(feeds or field, self._alike), field.name in self._needed
        if not is_needed:
            rule = rule._replace(read=partial(_unless_absent, rule.read))
        return self._reader.column(field, rule, is_needed=is_needed, kind=(feeds or field).kind)

    def _nulls(self, field: Field) -> pa.Array:
        return pa.nulls(self._count, tables.type_of(field.kind))

    def _read_range(self) -> None:
        values, quantity, columns = self._values, BY_NAME[_QUANTITY], self._alike.columns
        if self._line.is_range:
            rule = self._rulebook.rule(quantity, self._alike)
            for end, name in enumerate((_LEAST, _MOST)):
                values[name] = self._reader.column(quantity, Rule(partial(_end, end, rule.read), rule.companions))
        else:
            is_stated_by_ends = _QUANTITY not in columns and _LEAST in columns and _MOST in columns
            self._needed = {*self._needed, *((_LEAST, _MOST) if is_stated_by_ends else ())}
            values |= {name: self._read(BY_NAME[name]) for name in (_LEAST, _MOST)}
            if not is_stated_by_ends:
                values[_QUANTITY] = self._read(quantity)
        if _QUANTITY not in values:
            ends = zip(values[_LEAST].to_pylist(), values[_MOST].to_pylist(), strict=True)
            middles = [least and most and round((least + most) / 2, 3) for least, most in ends]
            values[_QUANTITY] = pa.array(middles, values[_LEAST].type)
        backwards = Problem(_QUANTITY if self._line.is_range else _LEAST, "out_of_range", "The range runs backwards.")
        places = pc.indices_nonzero(pc.greater(values[_LEAST], values[_MOST])).to_pylist()
        self._reader.note((place, [backwards]) for place in places)

    def _read_delivery(self) -> None:
        """Its time and its date stand in for each other. Its price is kept only if it can be read."""
        values, columns, time, day = self._values, self._alike.columns, BY_NAME[_TIME], BY_NAME[_DATE]
        price = BY_NAME[_PRICE]
        values[_PRICE] = ColumnReader(self._alike).column(price, self._rulebook.rule(price, self._alike))
        if _DATE in columns and _TIME not in columns:
            self._needed = {*self._needed, _DATE}
            values[_TIME] = self._read(day, feeds=time)
        values[_DATE] = self._read(day)
        if _TIME in columns and values[_DATE].null_count:
            values[_DATE] = pc.coalesce(values[_DATE], self._read(time, feeds=day))

    def _read_fee(self) -> None:
        """It keeps only its amount, which a count and a rate may give."""
        values, quantity, price = self._values, BY_NAME[_QUANTITY], BY_NAME[_PRICE]
        if not self._line.has_amount and self._alike.columns.keys() >= {_QUANTITY, _PRICE}:
            self._needed = {*self._needed, _QUANTITY, _PRICE}
            values[_AMOUNT] = totals(self._read(quantity), self._read(price))
        values[_QUANTITY], values[_PRICE] = self._nulls(quantity), self._nulls(price)

    def _read_agreed_price(self) -> None:
        rule, values = PriceRule(BY_NAME[_PRICE], self._alike, self._rulebook.limits), self._values
        if _PRICE in self._alike.columns:
            cells = map(self._alike.columns.get, (_PRICE, *rule.companions))
            agreed = with_gaps(rule.as_agreed, self._count, *cells).to_list()
            has_price = values[_PRICE].is_valid()
            for part, (name, kind) in enumerate(
                {"priceCurrency": Kind.TEXT, "priceInCurrency": Kind.FOREIGN_PRICE}.items()
            ):
                column = pa.array([each and each[part] for each in agreed], tables.type_of(kind))
                values[name] = pc.if_else(has_price, column, None)


def _unless_absent(read: Callable[..., Any], value: Any, *companions: Any) -> Any:
    """TBA, n/a or a dash in a field that is not needed is a blank."""
    return None if is_absent(value) else read(value, *companions)


def _end(end: int, read: Callable[..., Any], value: Any, *companions: Any) -> Any | Failure:
    return read((notation.ends(value) or (value, value))[end], *companions)
