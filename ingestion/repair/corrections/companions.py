"""Values that a patch changes through a field beside them: a unit, a currency, a rate or a sulphur content.

A stored amount has been converted already. So these are read again from the source's record, with the patch's
companions in place of its own.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from django.utils import timezone
from msgspec.structs import replace

from bunkerflow.contract import jsontext
from bunkerflow.contract.fields import BY_NAME, Payload
from bunkerflow.contract.problems import Problem
from ingestion import config
from ingestion.pipeline import accept
from ingestion.pipeline.prepare import contract_values
from ingestion.pipeline.records import RawRecord, Replay
from ingestion.repair.corrections.refusals import Refused
from ingestion.values.amounts import numbers
from ingestion.values.codes import BadValue

MEASURE_OF = {"fxRateToUsd": "currency", "density": "unit"}
_PRICES, _QUANTITIES = ("priceUsdPerMt", "amountUsd"), ("quantityMt", "quantityMinMt", "quantityMaxMt")
_BEARS_ON = {
    **dict.fromkeys(["currency", "fxRateToUsd"], _PRICES),
    **dict.fromkeys(["unit", "density"], _QUANTITIES),
}


def affected(patched: Collection[str]) -> set[str]:
    """Names the fields that are read beside any of these."""
    return {name for companion in patched for name in _BEARS_ON.get(companion, ())}


def unmeasured_rates(patched: Collection[str], sent: RawRecord | None) -> list[Problem]:
    """A rate needs its measure. The record's will do, unless the patch brings amounts of its own."""
    stated = _written(sent)
    return [
        Problem(measure, "required", f"{rate} converts nothing without {measure}.")
        for rate, measure in MEASURE_OF.items()
        if rate in patched and measure not in patched
        if measure not in stated or not affected([rate]).isdisjoint(patched)
    ]


def reconverted(
    old: Payload, names: Collection[str], patch: Mapping[str, Any], sent: RawRecord | None, decimal: str | None
) -> Payload:
    """Gives the trade with the named amounts as its record reads under the patch. Raises `Refused`."""
    columns = {name: BY_NAME[name].column for name in names if getattr(old, BY_NAME[name].column) is not None}
    if not columns:
        return old
    companions = {name: _plain(name, value, decimal) for name, value in patch.items() if name in _BEARS_ON}
    readings = list(accept.candidates([sent, replace(sent, replay=Replay(timezone.now(), companions))] if sent else []))
    # The second accounts for the trade if this very patch has been applied before.
    lost = [
        name for name, column in columns.items() if all(each.value(column) != getattr(old, column) for each in readings)
    ]
    if lost:
        why = "The source's record is pruned, was mended, or does not by itself give this trade's"
        raise Refused.because_of(
            [Problem(name, "required", f"{why} {name}. Add that to the patch.") for name in sorted(lost)]
        )
    if (patched := readings[1]).problems:
        raise Refused.because_of(patched.problems)
    agreed = ["price_currency", "price_in_currency"] if "priceUsdPerMt" in columns else []
    return replace(old, **{column: patched.value(column) for column in (*columns.values(), *agreed)})


def regraded(old: Payload, sulphur: Any, sent: RawRecord | None) -> Payload:
    """Gives the trade with the grade that this sulphur content makes of the record's product, if the last one did."""
    if sent and (product := _written(sent).get("product")):
        grade = partial(accept.rulebook().grade, sent.source, product)
        with suppress(BadValue):
            if grade(None if old.sulphur_percent is None else jsontext.Number(old.sulphur_percent)) == old.product:
                return replace(old, product=grade(sulphur))
    return old


def _written(sent: RawRecord | None) -> dict[str, Any]:
    return contract_values(sent, config.current().source(sent.source, sent.dialect)) if sent else {}


def _plain(name: str, value: Any, decimal: str | None) -> Any:
    """A rate is written with the patch's decimal mark, which need not be the record's."""
    with suppress(BadValue):
        return jsontext.Number(numbers.read_number(value, decimal)) if name in MEASURE_OF else value
    return value
