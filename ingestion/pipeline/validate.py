"""Checks that what was read is a trade that can have happened."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from bunkerflow.contract.events import Payload
from bunkerflow.contract.problems import Problem
from ingestion.config.rules import Rules
from ingestion.pipeline.normalize import Draft
from ingestion.values import vessels
from ingestion.values.amounts import conversion
from ingestion.values.codes import BadValue
from ingestion.values.ports import PortList
from ingestion.values.text import spelling_key

CLOCK_SKEW = timedelta(minutes=5)

Aliases = Mapping[tuple[str, str, str], str]
"""A value by its field, its source (blank for all) and the `spelling_key` of what stands for it."""


class Validator:
    def __init__(self, rules: Rules, ports: PortList, aliases: Aliases, now: datetime) -> None:
        self._ports = ports
        self._rules = rules
        self._aliases = aliases
        self._earliest = datetime.combine(rules.earliest_trade_date, time.min, UTC)
        self._latest = now + CLOCK_SKEW

    def validate(self, draft: Draft, source: str) -> Payload | None:
        """Adds to the draft's problems. There is a payload only if it has none."""
        problems = draft.problems
        imo = _check(problems, "vesselImo", vessels.imo_number, draft.vessel)
        port = _check(problems, "port", self._port, draft.port, source)
        product = _check(problems, "product", self._grade, draft.product, source)
        quantity = _check(problems, "quantityMt", self._quantity, draft.quantity_mt)
        price = _check(problems, "priceUsdPerMt", self._price, draft.price_usd_per_mt)
        traded_at = _check(problems, "tradedAtUtc", self._has_happened, draft.traded_at)
        if problems or draft.trade_reference is None or draft.counterparty is None:
            return None
        total = conversion.total_usd(quantity, price)
        return Payload(draft.trade_reference, imo, port, product, quantity, price, draft.counterparty, traded_at, total)

    def _port(self, text: str, source: str) -> str:
        """An alias's code was checked when it was saved, and need not be on the list."""
        return self._alias("port", text, source) or self._ports.code(text, self._rules.extra_ports)

    def _grade(self, text: str, source: str) -> str:
        return self._rules.grade_list.grade(self._alias("product", text, source) or text)

    def _alias(self, field: str, text: str, source: str) -> str | None:
        key = spelling_key(text)
        return self._aliases.get((field, source, key)) or self._aliases.get((field, "", key))

    def _quantity(self, tonnes: Decimal) -> Decimal:
        most = self._rules.max_quantity_mt
        if not 0 < tonnes <= most:
            raise BadValue("out_of_range", f"{tonnes:,f} tonnes is outside the range: above 0, at most {most:,f}.")
        return tonnes

    def _price(self, dollars: Decimal) -> Decimal:
        least, most = self._rules.min_price_usd_per_mt, self._rules.max_price_usd_per_mt
        if not least <= dollars <= most:
            message = f"{dollars:,f} USD a tonne is outside the range: at least {least:,f}, at most {most:,f}."
            raise BadValue("out_of_range", message)
        return dollars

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
