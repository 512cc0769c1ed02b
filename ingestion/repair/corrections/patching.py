"""Lays a patch over an accepted trade, and reads the result by the usual rules."""

from collections.abc import Collection, Mapping
from datetime import time
from typing import Any

from django.utils import timezone
from msgspec.structs import replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import BY_NAME, FIELDS, Document, Payload, as_text
from bunkerflow.contract.problems import Problem, quote
from ingestion import config
from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.pipeline import accept
from ingestion.pipeline.batches import Records
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import RawRecord, TradeKey
from ingestion.values import codes, names
from ingestion.values.dialect import Dialect
from ingestion.values.text import is_blank, spelling_key

_QUANTITY, _PRICE, _AMOUNT = "quantityMt", "priceUsdPerMt", "amountUsd"
_FIXED = ("sourceRecordId", "sourceVersion")
_CONVERTS_FROM = {"fxRateToUsd": "currency", "density": "unit"}


class Refused(Exception):
    """Nothing was changed."""

    def __init__(self, code: str, message: str, problems: Collection[Problem] = ()) -> None:
        super().__init__(message)
        self.code, self.problems = code, list(problems)

    @classmethod
    def because_of(cls, problems: Collection[Problem]) -> "Refused":
        return cls(codes.summarize(problems), " ".join(each.message for each in problems), problems)


class Patch:
    """Values for one trade, under the contract's names or its source's. They are in the trade's own measures."""

    def __init__(self, key: TradeKey, payload: Payload, values: Mapping[str, Any]) -> None:
        """Raises `Refused` for a name that would change nothing."""
        self._key, self._payload = key, payload
        self._source = own = config.current().source(key[0])
        # The source's mapping and defaults have done their work: a default unit must not convert tonnes again.
        kept = ("credit_types", "fees", "cancelled_statuses", "live_statuses")
        self._plain = Source.model_construct(
            document=Document(payload.document) if payload.document else None,
            **{name: getattr(own, name) for name in kept},
        )
        self._fields: dict[str, Any] = {}
        self.targets: set[str] = set()
        problems = [problem for name, value in values.items() if (problem := self._add(name, value))]
        problems += [
            Problem(measure, "required", f"{rate} converts nothing without {measure}.")
            for rate, measure in _CONVERTS_FROM.items()
            if rate in self.targets and measure not in self.targets
        ]
        if problems:
            raise Refused.because_of(problems)

    def applied(self, dialect: Dialect | None = None) -> Payload | None:
        """Returns the patched trade, or None if the patch cancels it. Raises `Refused`."""
        source = self._key[0]
        derived, old = self._derived() - self.targets, self._payload
        # Only the sign of a rebate's amount says that it is a credit.
        kept = {_AMOUNT} if (old.amount_usd or 0) < 0 < (old.quantity_mt or 0) else set()
        fields = {
            each.name: jsontext.Number(value) if each.step else as_text(each, value)
            for each in FIELDS
            if each.is_read and each.name not in self.targets | (derived - kept)
            if (value := getattr(old, each.column)) is not None
        } | self._fields
        record = RawRecord(source, fields, jsontext.dumps(fields), "", "1", dialect=dialect or self._source.dialect)
        (read,) = prepare(Records([record]), Config.model_construct(sources={source: self._plain}), self._rulebook())
        if read.problems:
            raise Refused.because_of(read.problems)
        return read.payload and self._completed(read.payload, derived)

    def _add(self, name: str, value: Any) -> Problem | None:
        known = self._plain.field_map.names
        usual, own = (
            next((target for target, _ in each.field_map.plan((name,)) if target in known), None)
            for each in (self._plain, self._source)
        )
        target = own or (usual if name == usual else None)
        if target is None or target in _FIXED:
            listed = ", ".join(each for each in self._plain.field_names if each not in _FIXED)
            return Problem("patch", "unknown_field", f"{quote(name)} cannot be corrected. The fields are {listed}.")
        if target == names.CUSTOMER:
            target = "counterparty"
        if target in self.targets:
            return Problem(target, "repeated_name", f"The patch sets {target} twice.")
        self.targets.add(target)
        if not is_blank(value):
            # A name may state a measure, as "Price USD" does.
            self._fields[name if target == usual and BY_NAME.get(target, FIELDS[0]).step else target] = value
        return None

    def _derived(self) -> set[str]:
        """Names the values that followed from one which is patched, and must follow it again."""
        old, targets, derived = self._payload, self.targets, set()
        if targets & {_QUANTITY, _PRICE} and old.amount_usd and old.total_usd:
            derived |= {_AMOUNT} if abs(old.amount_usd) == abs(old.total_usd) else set()
        least, most = old.quantity_min_mt, old.quantity_max_mt
        if least and most and self._fields.keys() & {"quantityMinMt", "quantityMaxMt"}:
            derived |= {_QUANTITY} if old.quantity_mt == round((least + most) / 2, 3) else set()
        if old.document == Document.DELIVERY and old.delivery_date == old.traded_at_utc.date():
            if "tradedAtUtc" in targets:
                derived.add("deliveryDate")
            elif "deliveryDate" in targets and old.traded_at_utc.time() == time.min:
                derived.add("tradedAtUtc")
        return derived

    def _rulebook(self) -> Rulebook:
        """A port or a grade that is not patched stands for itself, whatever has become of the aliases."""
        own = {
            (name, self._key[0], spelling_key(value)): value
            for name in ("port", "product")
            if name not in self.targets and (value := getattr(self._payload, name))
        }
        return Rulebook(config.current().rules, config.port_list(), {**accept.aliases(), **own}, timezone.now())

    def _completed(self, new: Payload, derived: set[str]) -> Payload:
        """Puts back what the trade knows and its fields alone do not say."""
        old, targets = self._payload, self.targets
        if new.price_usd_per_mt is None and old.document == Document.DELIVERY and _PRICE in self._fields:
            raise Refused.because_of([Problem(_PRICE, "invalid_number", "This cannot be read as a price.")])
        if not targets & {_PRICE, "currency"}:
            new = replace(new, price_currency=old.price_currency, price_in_currency=old.price_in_currency)
        if _AMOUNT in derived and new.amount_usd and new.total_usd:
            new = replace(new, amount_usd=new.total_usd.copy_sign(new.amount_usd))
        return new
