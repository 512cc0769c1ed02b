"""Which of a record's fields feeds which field of the contract."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

import jsonpath
from pydantic import AfterValidator, StringConstraints

from ingestion.pipeline.text import is_blank
from ingestion.pipeline.text import name_key as name_key

REQUIRED: dict[str, tuple[str, ...]] = {
    "tradeReference": ("tradeRef", "dealId"),
    "vesselImo": ("imo", "imoNumber", "imoNo", "vessel"),
    "port": ("portCode", "locode", "unlocode", "deliveryPort"),
    "product": ("grade", "fuelGrade", "productCode"),
    "quantityMt": ("quantity", "qty", "volumeMt"),
    "priceUsdPerMt": ("priceUsdMt", "pricePerMt", "priceMt", "price", "unitPrice"),
    "counterparty": ("supplier", "seller"),
    "tradedAtUtc": ("tradedAt", "timestamp", "tradeDate"),
}
FIELDS: dict[str, tuple[str, ...]] = REQUIRED | {
    "unit": ("uom",),
    "density": (),
    "currency": ("ccy",),
    "fxRateToUsd": (),
    "status": (),
    "sourceVersion": ("lastModified", "modifiedAt", "updatedAt"),
    "sourceRecordId": (),
}
"""Each contract field with its other names, in the order in which they win."""

_CACHED_NAMES_LENGTH = 20_000

Plan = tuple[tuple[str, str], ...]
"""Pairs of a target and a name in the record, best first."""


def is_path(selector: str) -> bool:
    return selector.startswith(("$.", "$[")) or selector == "$"


def compile_path(path: str) -> Any:
    try:
        return jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{path} is not a valid JSONPath: {error.message}") from None


def _checked(selector: str) -> str:
    if is_path(selector):
        compile_path(selector)
    return selector


Selector = Annotated[str, StringConstraints(min_length=1), AfterValidator(_checked)]
"""A field's name, or a JSONPath into the record."""


class FieldMap:
    """One source's mapping. Its targets are the contract's fields, and the parts of a configured id."""

    def __init__(self, configured: Mapping[str, str], id_parts: Sequence[str]) -> None:
        self.id_targets = [f"id {part}" for part in id_parts]
        selectors = {**configured, **dict(zip(self.id_targets, id_parts, strict=True))}
        self.paths = {target: compile_path(path) for target, path in selectors.items() if is_path(path)}
        named = {target: name for target, name in selectors.items() if target not in self.paths}
        taken = {name_key(name) for name in configured.values() if not is_path(name)}

        # Configuring a field retires its usual names, and its name from every other field: an ERP's
        # "Quantity" may be a count of drums. The contract's own names always work.
        self.names: dict[str, list[str]] = {target: [name] for target, name in named.items()}
        for field, others in FIELDS.items():
            usual = [field] if field in configured else [field, *others]
            self.names.setdefault(field, []).extend(name for name in usual if name_key(name) not in taken)
        self._keys = [(target, name_key(name)) for target, names in self.names.items() for name in names]
        self._cached_plan = lru_cache(maxsize=256)(self._plan)
        self._last: tuple[tuple[str, ...], Plan] = ((), ())

    def plan(self, names: tuple[str, ...]) -> Plan:
        last_names, plan = self._last
        if names != last_names:
            small = sum(map(len, names)) < _CACHED_NAMES_LENGTH
            plan = self._cached_plan(names) if small else self._plan(names)
            self._last = names, plan
        return plan

    def values(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """By target, the first value that is not blank."""
        values: dict[str, Any] = {}
        for target, path in self.paths.items():
            if found := [value for value in path.findall(fields) if not is_blank(value)]:
                # Several matches stay a list, which is refused: taking the first would be a guess.
                values[target] = found[0] if len(found) == 1 else found
        for target, name in self.plan(tuple(fields)):
            if target not in values and not is_blank(value := fields[name]):
                values[target] = value
        return values

    def _plan(self, names: tuple[str, ...]) -> Plan:
        by_key: dict[str, list[str]] = {}
        for name in names:
            by_key.setdefault(name_key(name), []).append(name)
        return tuple((target, name) for target, key in self._keys for name in by_key.get(key, ()))
