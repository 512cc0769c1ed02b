"""Values that a patch changes through a field beside them: a unit, a currency, a rate or a sulphur content.

A stored amount has been converted already. So these are read again from the source's record, with the patch's
companions in place of its own.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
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
    "sulphurPercent": ("product",),
}


def affected(patched: Collection[str]) -> set[str]:
    """Names the fields that are read beside any of these."""
    return {name for companion in patched for name in _BEARS_ON.get(companion, ())}


def unmeasured_rates(patched: Collection[str], sent: RawRecord | None) -> list[Problem]:
    """A rate needs its measure. The record's will do, unless the patch brings amounts of its own."""
    stated = contract_values(sent, config.current().source(sent.source, sent.dialect)) if sent else {}
    return [
        Problem(measure, "required", f"{rate} converts nothing without {measure}.")
        for rate, measure in MEASURE_OF.items()
        if rate in patched and measure not in patched
        if measure not in stated or not affected([rate]).isdisjoint(patched)
    ]


def reread(
    old: Payload, names: Collection[str], patch: Mapping[str, Any], sent: RawRecord | None, decimal: str | None
) -> Payload:
    """Gives the trade with the named fields as its record reads under the patch. Raises `Refused`.

    A grade stays if the record no longer accounts for it. An amount cannot, since it may or may not need converting.
    """
    columns = {name: BY_NAME[name].column for name in names if getattr(old, BY_NAME[name].column) is not None}
    if not columns:
        return old
    companions = {name: _plain(name, value, decimal) for name, value in patch.items() if name in _BEARS_ON}
    records = [sent, replace(sent, replay=Replay(timezone.now(), companions))] if sent else []
    before, after = list(accept.candidates(records)) or (None, None)
    readings = [each.payload for each in (before, after) if each and each.payload]
    lost = [
        name
        for name, column in columns.items()
        if not any(getattr(reading, column) == getattr(old, column) for reading in readings)
    ]
    if amounts := sorted(set(lost) - {"product"}):
        why = "The source's record is gone, or no longer gives this trade's"
        raise Refused.because_of([Problem(name, "required", f"{why} {name}. Add it to the patch.") for name in amounts])
    followed = [column for name, column in columns.items() if name not in lost]
    if not (after and followed):
        return old
    if not after.payload:
        raise Refused.because_of(after.problems)
    agreed = ["price_currency", "price_in_currency"] if "priceUsdPerMt" in columns else []
    return replace(old, **{column: getattr(after.payload, column) for column in (*followed, *agreed)})


def _plain(name: str, value: Any, decimal: str | None) -> Any:
    """A rate is written with the patch's decimal mark, which need not be the record's."""
    with suppress(BadValue):
        return jsontext.Number(numbers.read_number(value, decimal)) if name in MEASURE_OF else value
    return value
