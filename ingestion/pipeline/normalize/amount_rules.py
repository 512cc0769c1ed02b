"""The rules for a quantity and a price, which a label, the field's name and other fields may each convert."""

from contextlib import suppress
from decimal import Decimal
from typing import Any, ClassVar

from bunkerflow.contract.fields import BY_NAME, Field
from bunkerflow.contract.problems import Problem, quote
from ingestion.config.rules import Rules
from ingestion.pipeline.columns import Failure, attempt
from ingestion.pipeline.normalize.alike import Alike
from ingestion.values.amounts import conversion, labels, measures, numbers, units
from ingestion.values.amounts.currencies import USD
from ingestion.values.amounts.labels import NO_LABEL, Label
from ingestion.values.codes import BadValue

_PRICE = "priceUsdPerMt"
_MOST_OF_A_FEE = Decimal(1_000_000)
_MOST_MONEY = Decimal(10**11 - 1)


class AmountRule:
    """Reads one field of records that are alike.

    A name that says MT or USD is final. Only the contract's own name, spelled exactly so, is just the place of the
    amount, which `unit` or `currency` converts. Even that is final beside a plain `quantity` or `price`, to which they
    then belong.
    """

    companions: ClassVar[tuple[str, str]]
    """The field that names its measure, and the one that converts from that."""
    least: Decimal
    most: Decimal
    believable_below = conversion.BELIEVABLE_BELOW

    def __init__(self, field: Field, alike: Alike) -> None:
        name = alike.names.get(field.name, "")
        is_own = name == field.name and not self._has_plain_twin(name, alike)
        self._field, self._dialect = field, alike.dialect
        self._name = "" if is_own else name
        self.is_scaled = self.companions[0] in alike.columns and (is_own or not measures.is_final(field.name, name))
        """Whether the records have a `unit` or a `currency` that applies to it."""
        self.is_convertible = is_own and not self.is_scaled
        """Whether one would, if they had it."""

    def read(self, value: Any, measure: Any, rate: Any) -> Decimal | Failure:
        number, label = labels.split(value)
        declared, settled = self._dialect.decimal, self._dialect.settled.get(self._field.name)
        factor = self.factor(measure, rate, label)
        if isinstance(factor, Failure):
            # Its range is unknown without the factor, but whether it is a number can still be reported.
            readings = attempt(self._field.name, numbers.readings, number, declared)
            return Failure(factor + readings) if isinstance(readings, Failure) else factor
        amount = conversion.read_amount(
            number, factor, self._field.step or conversion.ONE, declared, settled, self.believable_below
        )
        if not self.least <= amount <= self.most:
            raise BadValue("out_of_range", self._outside(amount))
        return amount

    def factor(self, measure: Any, rate: Any, label: Label = NO_LABEL) -> Decimal | Failure:
        """Gives the tonnes or the dollars in one of whatever the amount counts."""
        blamed, stated = (self.companions[0], measure) if self.is_scaled else (self._field.name, None)
        found = attempt(blamed, self._measure, label, stated)
        return found if isinstance(found, Failure) else self._per(found, rate)

    def says(self, value: Any) -> Label:
        """Tells what the value and the field's name say of its measure."""
        label, named = labels.split(value)[1], labels.of_name(self._field.name if self.is_convertible else self._name)
        return Label(label.currency or named.currency, label.unit or named.unit)

    def _has_plain_twin(self, name: str, alike: Alike) -> bool:
        return name in alike.doubled

    def _measure(self, label: Label, stated: Any) -> str:
        raise NotImplementedError

    def _per(self, measure: str, rate: Any) -> Decimal | Failure:
        raise NotImplementedError

    def _outside(self, amount: Decimal) -> str:
        raise NotImplementedError


class QuantityRule(AmountRule):
    companions = "unit", "density"

    def __init__(self, field: Field, alike: Alike, limits: Rules) -> None:
        super().__init__(field, alike)
        self.least, self.most = field.step or conversion.ONE, limits.max_quantity_mt
        if alike.line.is_fee:
            self.most = _MOST_OF_A_FEE

    def _measure(self, label: Label, stated: Any) -> str:
        return measures.unit(label, self._name, stated)

    def _per(self, measure: str, rate: Any) -> Decimal | Failure:
        if measure != units.CUBIC_METRES:
            return conversion.TONNES_PER_UNIT[measure]
        if rate is None:
            return Failure([Problem("unit", "unsupported_unit", "A quantity in m3 needs its density at 15 °C.")])
        return attempt("density", conversion.tonnes_per_cubic_metre, rate, self._dialect.decimal)

    def _outside(self, amount: Decimal) -> str:
        return f"{amount:,f} tonnes is outside the range: above 0, at most {self.most:,f}."


class PriceRule(AmountRule):
    companions = "currency", "fxRateToUsd"

    def __init__(self, field: Field, alike: Alike, limits: Rules) -> None:
        super().__init__(field, alike)
        self.least, self.most = limits.min_price_usd_per_mt, limits.max_price_usd_per_mt
        self._rate_is_for = None if "fxRateToUsd" in alike.names else alike.source.assumed.currency
        """The one currency that a rate among the source's defaults converts."""
        if alike.line.is_fee or alike.line.is_credit:  # a rebate or a barge's rate is a few dollars a tonne
            self.least = Decimal(0) if alike.line.is_fee else field.step or conversion.ONE
        if alike.line.is_fee:
            self.most = _MOST_OF_A_FEE

    def as_agreed(self, value: Any, measure: Any, rate: Any) -> tuple[str, Decimal] | None:
        """Gives the currency and the price in it. None if that is USD, or the price cannot be read."""
        with suppress(BadValue):
            (number, label), dollars = labels.split(value), self.read(value, measure, rate)
            factor, currency = (
                self.factor(measure, rate, label),
                self._measure(label, measure if self.is_scaled else None),
            )
            if currency != USD and isinstance(dollars, Decimal) and isinstance(factor, Decimal):
                readings = numbers.readings(number, self._dialect.decimal).values()
                agreed = min(readings, key=lambda reading: abs(reading * factor - dollars))
                return (currency, round(agreed, 4)) if agreed < _MOST_MONEY else None
        return None

    def _measure(self, label: Label, stated: Any) -> str:
        return measures.currency(label, self._name, stated)

    def _per(self, measure: str, rate: Any) -> Decimal | Failure:
        if measure == USD:
            return conversion.ONE
        if rate is None:
            message = f"A price in {quote(measure)} needs fxRateToUsd."
            return Failure([Problem("currency", "unsupported_currency", message)])
        if self._rate_is_for not in (None, measure):
            message = f"A price in {quote(measure)} needs fxRateToUsd. The fixed rate is for {self._rate_is_for}."
            return Failure([Problem("currency", "unsupported_currency", message)])
        return attempt("fxRateToUsd", conversion.read_rate, rate, self._dialect.decimal)

    def _outside(self, amount: Decimal) -> str:
        return f"{amount:,f} USD a tonne is outside the range: at least {self.least:,f}, at most {self.most:,f}."


class LineAmountRule(PriceRule):
    """Reads the amount of an invoice's line. It is in the price's currency, unless something says otherwise."""

    believable_below = _MOST_MONEY

    def __init__(self, field: Field, alike: Alike, limits: Rules) -> None:
        super().__init__(field, alike, limits)
        self.least, self.most = Decimal(0), _MOST_MONEY
        self._price = PriceRule(BY_NAME[_PRICE], alike, limits)
        self._implied: str | None = None

    def read_beside(self, value: Any, measure: Any, rate: Any, price: Any) -> Decimal | Failure:
        is_open = price is not None and not self.is_scaled and not self.says(value).currency
        self._implied = self._price.says(price).currency if is_open else None
        return self.read(value, measure, rate)

    def _has_plain_twin(self, name: str, alike: Alike) -> bool:
        return name in alike.doubled or alike.names.get(_PRICE, _PRICE) != _PRICE

    def _measure(self, label: Label, stated: Any) -> str:
        return self._implied or super()._measure(label, stated)

    def _outside(self, amount: Decimal) -> str:
        return f"{amount:,f} USD is outside the range of an invoice's line: at most {self.most:,f}."
