"""A shorter way through normalizing and validating, for a sound record that is like an earlier one.

It calls the same readers, but stops at the first doubt instead of collecting failures. It only ever saves time:
a test holds it to the results of the long way.
"""

from typing import Any

from bunkerflow.contract.events import PRICE_PLACES, TONNE_PLACES, Payload
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.amounts import ONE, read_amount, total_usd
from ingestion.pipeline.codes import BadValue
from ingestion.pipeline.normalize import Draft
from ingestion.pipeline.records import Dialect, Version
from ingestion.pipeline.text import read_text
from ingestion.pipeline.times import read_time, read_version
from ingestion.pipeline.validate import Validator
from ingestion.pipeline.vessels import imo_number

_FEW_VALUED = ("port", "product", "counterparty", "status", "unit", "currency")


class Shortcut:
    """For one batch, in which the rules and the aliases do not change."""

    def __init__(self, validator: Validator) -> None:
        self._admits = validator.admits
        self._meanings: dict[tuple[Any, ...], tuple[str, str, str]] = {}

    def learn(self, source: str, values: dict[str, Any], draft: Draft, payload: Payload) -> None:
        """Remembers what the long way made of the fields that have few values."""
        if not (draft.warnings or draft.is_converted):
            self._meanings[source, *map(values.get, _FEW_VALUED)] = payload.port, payload.product, payload.counterparty

    def take(self, source: str, values: dict[str, Any], dialect: Dialect) -> tuple[Payload, Version | None] | None:
        """None if the record must go the long way."""
        warnings: list[Problem] = []
        mark, settled = dialect.decimal, dialect.settled.get
        try:
            port, product, counterparty = self._meanings[source, *map(values.get, _FEW_VALUED)]
            reference, imo = read_text(values["tradeReference"]), imo_number(read_text(values["vesselImo"]))
            quantity = read_amount(values["quantityMt"], ONE, TONNE_PLACES, mark, settled("quantityMt"))
            price = read_amount(values["priceUsdPerMt"], ONE, PRICE_PLACES, mark, settled("priceUsdPerMt"))
            traded_at = read_time(values["tradedAtUtc"], "tradedAtUtc", dialect, warnings)
            version = values.get("sourceVersion")
            version = None if version is None else read_version(version, "sourceVersion", dialect)
        except (KeyError, TypeError, BadValue):  # not seen before, missing, a list or an object, or unsound
            return None
        if warnings or not self._admits(quantity, price, traded_at):
            return None
        total = total_usd(quantity, price)
        return Payload(reference, imo, port, product, quantity, price, counterparty, traded_at, total), version
