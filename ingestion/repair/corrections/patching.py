"""Lays a patch over an accepted trade, and reads the result by the usual rules."""

from collections.abc import Mapping
from datetime import time
from decimal import Decimal
from typing import Any

from django.utils import timezone
from msgspec.structs import replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import FIELDS, OPTIONAL, Document, Payload, as_text
from bunkerflow.contract.problems import Problem, quote
from ingestion import config
from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.pipeline import accept
from ingestion.pipeline.batches import Records
from ingestion.pipeline.normalize.rules import Rulebook
from ingestion.pipeline.prepare import prepare
from ingestion.pipeline.records import RawRecord, TradeKey
from ingestion.repair.corrections import companions
from ingestion.repair.corrections.refusals import Refused
from ingestion.values import names
from ingestion.values.dialect import Dialect
from ingestion.values.text import is_blank, spelling_key

_QUANTITY, _PRICE, _AMOUNT = "quantityMt", "priceUsdPerMt", "amountUsd"
_FIXED = ("sourceRecordId", "sourceVersion")
_CENTS, _PRICE_PLACES = Decimal("0.02"), Decimal("0.0001")


class Patch:
    """Values for one trade, under the contract's names or its source's. They are in the trade's own measures."""

    def __init__(self, key: TradeKey, payload: Payload, values: Mapping[str, Any], sent: RawRecord | None) -> None:
        """`sent` is the source's record of the trade. Raises `Refused` for a name that would change nothing."""
        self._key, self._payload, self._sent = key, payload, sent
        self._source = own = config.current().source(key[0])
        # A trade from before its source declared `document` becomes one when it is given a document's field.
        named = {target for target, _ in own.field_map.plan(tuple(values))}
        document = payload.document or (own.document if any(each.name in named for each in OPTIONAL) else None)
        # The source's mapping and defaults have done their work: a default unit must not convert tonnes again.
        kept = ("credit_types", "fees", "cancelled_statuses", "live_statuses")
        self._plain = Source.model_construct(
            document=document and Document(document),
            defaults={"side": own.default_side} if own.default_side and document != payload.document else {},
            **{name: getattr(own, name) for name in kept},
        )
        self._fields: dict[str, Any] = {}
        self.targets: set[str] = set()
        problems = [problem for name, value in values.items() if (problem := self._add(name, value))]
        if problems := problems + companions.unmeasured_rates(self.targets, sent):
            raise Refused.because_of(problems)

    def applied(self, dialect: Dialect | None = None) -> Payload | None:
        """Returns the patched trade, or None if the patch cancels it. Raises `Refused`."""
        source, dialect = self._key[0], dialect or self._source.dialect
        affected = companions.affected(self._fields)
        derived = self._derived(self.targets | (affected & {_QUANTITY})) - self.targets
        old = companions.reconverted(
            self._payload, affected - self.targets - derived, self._fields, self._sent, dialect.decimal
        )
        if "sulphurPercent" in self._fields and "product" not in self.targets:
            old = companions.regraded(old, self._fields["sulphurPercent"], self._sent)
        if old.amount_usd and self._source.is_credit_type(old.invoice_type):  # the type gives it its sign again
            old = replace(old, amount_usd=abs(old.amount_usd))
        # Only the sign of a rebate's amount says that it is a credit.
        kept = {_AMOUNT} if (old.amount_usd or 0) < 0 < (old.quantity_mt or 0) else set()
        fields = {
            # An amount that says MT or USD in any but the contract's own spelling is converted by no unit or currency.
            each.column if each.step else each.name: jsontext.Number(value) if each.step else as_text(each, value)
            for each in FIELDS
            if each.is_read and each.name not in self.targets | (derived - kept)
            if (value := getattr(old, each.column)) is not None
        } | self._fields
        record = RawRecord(source, fields, jsontext.dumps(fields), "", "1", dialect=dialect)
        config_alone = Config.model_construct(sources={source: self._plain})
        (read,) = prepare(Records([record]), config_alone, self._rulebook(old))
        if read.problems:
            raise Refused.because_of(read.problems)
        return read.payload and self._completed(old, read.payload, derived)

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
            # A name may state a measure, as "Price USD" does. The contract's own states none.
            may_state_one = target == usual != name and target in companions.affected(companions.MEASURE_OF)
            self._fields[name if may_state_one else "amount" if target == _AMOUNT else target] = value
        return None

    def _derived(self, targets: set[str]) -> set[str]:
        """Names the values that followed from one which changes, and must follow it again."""
        old, derived = self._payload, set()
        if targets & {_QUANTITY, _PRICE} and old.amount_usd and old.total_usd and old.quantity_mt:
            rounding = _CENTS + abs(old.quantity_mt) * _PRICE_PLACES  # each may have been converted by itself
            derived |= {_AMOUNT} if abs(abs(old.amount_usd) - abs(old.total_usd)) <= rounding else set()
        least, most = old.quantity_min_mt, old.quantity_max_mt
        if least and most and self._fields.keys() & {"quantityMinMt", "quantityMaxMt"}:
            derived |= {_QUANTITY} if old.quantity_mt == round((least + most) / 2, 3) else set()
        if old.document == Document.DELIVERY and old.delivery_date == old.traded_at_utc.date():
            if "tradedAtUtc" in targets:
                derived.add("deliveryDate")
            elif "deliveryDate" in targets and old.traded_at_utc.time() == time.min:
                derived.add("tradedAtUtc")
        return derived

    def _rulebook(self, old: Payload) -> Rulebook:
        """A port or a grade that is not patched stands for itself, whatever has become of the aliases."""
        own = {
            (name, self._key[0], spelling_key(value)): value
            for name in ("port", "product")
            if name not in self.targets and (value := getattr(old, name))
        }
        return Rulebook(config.current().rules, config.port_list(), {**accept.aliases(), **own}, timezone.now())

    def _completed(self, old: Payload, new: Payload, derived: set[str]) -> Payload:
        """Puts back what the trade knows and its fields alone do not say."""
        if new.price_usd_per_mt is None and old.document == Document.DELIVERY and _PRICE in self._fields:
            raise Refused.because_of([Problem(_PRICE, "invalid_number", "This cannot be read as a price.")])
        if _PRICE not in self.targets:
            new = replace(new, price_currency=old.price_currency, price_in_currency=old.price_in_currency)
        if _AMOUNT in derived and new.amount_usd and new.total_usd:
            new = replace(new, amount_usd=new.total_usd.copy_sign(new.amount_usd))
        return new
