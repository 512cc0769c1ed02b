"""Checks that what was read is a trade that can have happened."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from bunkerflow.contract.events import Payload
from bunkerflow.contract.problems import Problem
from ingestion.config.rules import Rules
from ingestion.pipeline import amounts, vessels
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.normalize import Draft
from ingestion.pipeline.ports import PortList
from ingestion.pipeline.text import spelling_key

CLOCK_SKEW = timedelta(minutes=5)

Aliases = Mapping[tuple[str, str, str], str]
"""A value by its field, its source (blank for all) and the `spelling_key` of what stands for it."""


class Validator:
    def __init__(self, rules: Rules, ports: PortList, aliases: Aliases, now: datetime) -> None:
        self._ports = ports
        self._grades = rules.grade_list
        self._aliases = aliases
        self._earliest = datetime.combine(rules.earliest_trade_date, time.min, UTC)
        self._latest = now + CLOCK_SKEW
        self._most_tonnes, self._highest_price = rules.max_quantity_mt, rules.max_price_usd_per_mt

    def validate(self, draft: Draft, source: str) -> Payload | None:
        """Adds to the draft's problems and warnings. There is a payload only if it has no problems."""
        problems = draft.problems
        if self._aliases:
            draft.port = self._meaning("port", draft.port, source)
            draft.product = self._meaning("product", draft.product, source)

        imo = _check(problems, "vesselImo", vessels.imo_number, draft.vessel)
        port = _check(problems, "port", self._ports.code, draft.port, draft.warnings)
        product = _check(problems, "product", self._grades.grade, draft.product)
        quantity = _check(problems, "quantityMt", _in_range, draft.quantity_mt, self._most_tonnes, "tonnes")
        price = _check(problems, "priceUsdPerMt", _in_range, draft.price_usd_per_mt, self._highest_price, "USD a tonne")
        traded_at = _check(problems, "tradedAtUtc", self._has_happened, draft.traded_at)
        if problems or draft.trade_reference is None or draft.counterparty is None:
            return None
        total = amounts.total_usd(quantity, price)
        return Payload(draft.trade_reference, imo, port, product, quantity, price, draft.counterparty, traded_at, total)

    def admits(self, quantity: Decimal, price: Decimal, traded_at: datetime) -> bool:
        in_range = 0 < quantity <= self._most_tonnes and 0 < price <= self._highest_price
        return in_range and self._earliest <= traded_at <= self._latest

    def _meaning(self, field: str, text: str | None, source: str) -> str | None:
        key = spelling_key(text or "")
        return self._aliases.get((field, source, key)) or self._aliases.get((field, "", key)) or text

    def _has_happened(self, moment: datetime) -> datetime:
        if moment > self._latest:
            raise BadValue("future_timestamp", f"{moment.isoformat()} is in the future.")
        if moment < self._earliest:
            raise BadValue("out_of_range", f"{moment.isoformat()} is before {self._earliest.date()}.")
        return moment


def _check(problems: list[Problem], field: str, check: Callable[..., Any], value: Any, *arguments: Any) -> Any:
    if value is None:
        return None
    try:
        return check(value, *arguments)
    except BadValue as error:
        problems.append(error.of(field))
        return None


def _in_range(amount: Decimal, most: Decimal, unit: str) -> Decimal:
    if not 0 < amount <= most:
        raise BadValue("out_of_range", f"{amount:,f} {unit} is outside the range: above 0, at most {most:,f}.")
    return amount
