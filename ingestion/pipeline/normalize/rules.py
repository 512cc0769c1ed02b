"""The rule for each kind of field: a function of one value, bound to what a source and the configuration say."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from bunkerflow.contract import tables
from bunkerflow.contract.fields import Document, Field, Kind
from ingestion.config.rules import Rules
from ingestion.pipeline.normalize import casts
from ingestion.pipeline.normalize.alike import Alike
from ingestion.pipeline.normalize.amount_rules import LineAmountRule, PriceRule, QuantityRule
from ingestion.values import identity, sides, sulphur, times, vessels
from ingestion.values.codes import BadValue
from ingestion.values.ports import PortList
from ingestion.values.text import read_name, read_text, spelling_key

CLOCK_SKEW = timedelta(minutes=5)
EARLIEST_ZONE = timedelta(hours=14)
"""A date without a time is midnight in UTC, which is this far ahead when the day begins in the east."""
_FURTHEST_DELIVERY = timedelta(days=3653)

Aliases = Mapping[tuple[str, str, str], str]
"""A value by its field, its source (blank for all) and the `spelling_key` of what stands for it."""


class Rule(NamedTuple):
    read: Callable[..., Any]
    """Takes a value and those of its companions. It raises `BadValue`, or returns a `Failure`, to reject them."""
    companions: tuple[str, ...] = ()
    """The other fields that bear on the value. One that a record lacks is None."""
    cast: Callable[[pa.Array], pa.Array] | None = None
    """Reads the plain spellings as a column, and leaves null for the rest."""
    factor: Callable[..., Any] | None = None
    """From the companions alone, what converts the value. Where it is 1, the cast holds."""


class Rulebook:
    """The rules as they stand for one batch, in which neither the aliases nor the time change."""

    def __init__(self, rules: Rules, ports: PortList, aliases: Aliases, now: datetime) -> None:
        self.limits, self._ports, self._aliases = rules, ports, aliases
        self._earliest = datetime.combine(rules.earliest_trade_date, time.min, UTC)
        self._latest = now + CLOCK_SKEW

    def rule(self, field: Field, alike: Alike) -> Rule:
        match field.kind:
            case Kind.REFERENCE:
                return Rule(identity.reference, cast=casts.references)
            case Kind.PARTY:
                return Rule(identity.counterparty)
            case Kind.SHIP:
                return Rule(lambda value: vessels.imo_number(read_text(value, "invalid_imo")))
            case Kind.PORT:
                return Rule(partial(self._port, alike.source_name))
            case Kind.GRADE if alike.line.is_fee:
                return Rule(partial(self._charge, alike.source_name))
            case Kind.GRADE:
                companions = ("sulphurPercent",) if "sulphurPercent" in alike.columns else ()
                return Rule(partial(self.grade, alike.source_name), companions)
            case Kind.SIDE:
                return Rule(sides.read_side)
            case Kind.PERCENT:
                return Rule(sulphur.read_percent)
            case Kind.DATE:
                return Rule(partial(self._day, alike))
            case Kind.AMOUNT:
                line = LineAmountRule(field, alike, self.limits)
                return Rule(line.read_beside, (*line.companions, "priceUsdPerMt"))
            case Kind.TONNES | Kind.PRICE:
                amount = (QuantityRule if field.kind is Kind.TONNES else PriceRule)(field, alike, self.limits)
                bounds: dict[str, Any] = {
                    "declared_mark": alike.dialect.decimal,
                    "least": amount.least,
                    "most": amount.most,
                }
                cast = partial(casts.amounts, kind=tables.type_of(field.kind), **bounds)
                return Rule(amount.read, amount.companions, cast, amount.factor)
            case Kind.TIME if "tradeTime" in alike.columns:
                return Rule(partial(self._time, alike), ("tradeTime",))
            case Kind.TIME:
                return Rule(partial(self._time, alike), cast=partial(casts.times, span=(self._earliest, self._latest)))
        return Rule(read_name)

    def _port(self, source: str, value: Any) -> str:
        """An alias's code was checked when it was saved, and need not be on the list."""
        text = read_name(value, "invalid_locode")
        return self._alias("port", source, text) or self._ports.code(text, self.limits.extra_ports)

    def grade(self, source: str, value: Any, sulphur_content: Any = None) -> str:
        text, percent = read_name(value, "unknown_product"), None
        if sulphur_content is not None:
            with suppress(BadValue):  # its own field reports that
                percent = sulphur.read_percent(sulphur_content)
        return self.limits.grade_list.grade(self._alias("product", source, text) or text, percent)

    def _charge(self, source: str, value: Any) -> str:
        """A fee's product is the grade that it goes with, or any other word."""
        try:
            return self.grade(source, value)
        except BadValue:
            return read_name(read_name(value).upper())

    def _day(self, alike: Alike, value: Any) -> date:
        day = times.read_day(value, "deliveryDate", alike.dialect)
        if alike.source.document is Document.DELIVERY and day > (self._latest + EARLIEST_ZONE).date():
            raise BadValue("future_timestamp", f"{day} is in the future, and a delivery note tells of the past.")
        first, last = self._earliest.date(), (self._latest + _FURTHEST_DELIVERY).date()
        if not first <= day <= last:
            raise BadValue("out_of_range", f"{day} is not between {first} and {last}.")
        return day

    def _alias(self, field: str, source: str, text: str) -> str | None:
        key = spelling_key(text)
        return self._aliases.get((field, source, key)) or self._aliases.get((field, "", key))

    def _time(self, alike: Alike, value: Any, time_of_day: Any = None) -> datetime:
        moment = times.read_trade_time(value, time_of_day, alike.dialect)
        is_a_day = alike.source.document is Document.DELIVERY and moment.time() == time.min
        if moment > self._latest + (EARLIEST_ZONE if is_a_day else timedelta()):
            raise BadValue("future_timestamp", f"{moment.isoformat()} is in the future.")
        if moment < self._earliest:
            raise BadValue("out_of_range", f"{moment.isoformat()} is before {self._earliest.date()}.")
        return moment
