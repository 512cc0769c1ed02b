"""Which of a record's fields feeds which field of the contract."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, StringConstraints

from bunkerflow.contract.fields import FIELDS as PAYLOAD_FIELDS
from bunkerflow.contract.fields import NEEDED, OPTIONAL, Document
from ingestion.values.text import MAX_LENGTH, is_blank, name_key

REQUIRED = [field.name for field in PAYLOAD_FIELDS if field.required and field.is_read]
FIELDS: dict[str, Sequence[str]] = {
    **{field.name: field.other_names.split() for field in PAYLOAD_FIELDS if field.is_read and field.required},
    # These bear on how the payload is read or judged, and are no part of it.
    "tradeTime": ("dealTime", "time"),
    "unit": ("uom",),
    "density": (),
    "currency": ("ccy",),
    "fxRateToUsd": (),
    "status": (),
    "sourceVersion": ("lastModified", "modifiedAt", "updatedAt"),
    "sourceRecordId": (),
}
"""Each contract field with its other names, in the order in which they win."""

CUSTOMER = "customer"
"""The counterparty of a sale. It is a target of its own, since the record's side decides which of the two is read."""


@cache
def fields_of(document: str | None) -> dict[str, Sequence[str]]:
    """`FIELDS`, with those that a source has for declaring this kind of document."""
    if not document:
        return FIELDS
    own = {each.name: each.other_names.split() for each in OPTIONAL if each.is_read and document in each.documents}
    return FIELDS | own | ({CUSTOMER: ("buyer",)} if "side" in own else {})


def needed(document: str | None) -> list[str]:
    """Gives the fields that a source's usual record must have. A fee, or a field that stands in, may excuse it."""
    usual = NEEDED[Document.ORDER if document == Document.INVOICE else document or ""]
    return [name for name in fields_of(document) if name in usual]


ALL_FIELDS = [name for name in {**fields_of(Document.ORDER), **fields_of(Document.INVOICE)} if name != CUSTOMER]
"""Those of any source."""

VENDOR_NAMES = {
    "unit": (
        *("unitOfMeasure", "unitOfMeasureCode", "quantityUnit", "purchaseUnitSymbol"),
        *("MEINS", "OUn", "orderUnit", "purchaseOrderQuantityUnit", "orderQuantityUnit"),
    ),
    "currency": (
        *("currencyCode", "transactionCurrency", "transactionCurrencyCode"),
        *("WAERS", "WAERK", "Crcy", "documentCurrency"),
    ),
}
"""What Dynamics and SAP call a field. These rank last, and never convert an amount whose name says MT or USD."""

_SCALED = {"unit": "quantityMt", "currency": "priceUsdPerMt"}
_VENDOR_KEYS = {field: set(map(name_key, others)) for field, others in VENDOR_NAMES.items()}
_CACHED_NAMES_LENGTH = 20_000

Plan = tuple[tuple[str, str], ...]
"""Pairs of a target and a name in the record, best first."""
Place = tuple[str | int, ...]
"""The steps from a record to one of its values."""


class Mapped(NamedTuple):
    """A record, sorted into what is read and what is not."""

    values: dict[str, Any]
    """By target, the first value that is not blank."""
    names: dict[str, str]
    """By target, the name or the path that the value came from."""
    doubled: set[str]
    """The targets that have a value under a second name too."""
    unused: list[tuple[Place, Any]]
    """The values that nothing reads, but for blank ones and those that the source ignores."""


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each value that is neither an object nor a list."""
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*place, step))
    else:
        yield place, value


def dotted(place: Place) -> str:
    return ".".join(step[:MAX_LENGTH] for step in place if isinstance(step, str))


def selector(place: Place) -> str:
    """How the configuration names a place."""
    if len(place) == 1:
        return str(place[0])
    return "$" + "".join(
        "[*]" if isinstance(step, int) else f".{step}" if step.isidentifier() else f"[{json.dumps(step)}]"
        for step in place
    )


@lru_cache(maxsize=1024)
def is_vendor_name(field: str, name: str) -> bool:
    """A JSON wrapper's member counts as one, under any of the field's names."""
    if name.startswith("(wrapper "):
        return name_key(name).removeprefix("wrapper") in {field, *FIELDS[field], *_VENDOR_KEYS[field]}
    return name_key(name) in _VENDOR_KEYS[field]


def is_path(selector: str) -> bool:
    return selector.startswith(("$.", "$[")) or selector == "$"


def compile_path(path: str) -> Any:
    import jsonpath  # slow to load, and most sources name no path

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

    def __init__(
        self,
        configured: Mapping[str, str],
        id_parts: Sequence[str],
        ignored: Sequence[str] = (),
        document: str | None = None,
    ) -> None:
        self.id_targets = [f"id {part}" for part in id_parts]
        selectors = {**configured, **dict(zip(self.id_targets, id_parts, strict=True))}
        self.paths = {target: compile_path(path) for target, path in selectors.items() if is_path(path)}
        named = {target: name for target, name in selectors.items() if target not in self.paths}
        self._selectors = selectors
        self._ignored_paths = [compile_path(path) for path in ignored if is_path(path)]
        self._ignored_keys = {name_key(name) for name in ignored if not is_path(name)}
        taken = {name_key(name) for name in configured.values() if not is_path(name)} | self._ignored_keys

        # Configuring a field retires its usual names, and its name from every other field: an ERP's
        # "Quantity" may be a count of drums. The contract's own names always work.
        self.names: dict[str, list[str]] = {target: [name] for target, name in named.items()}
        for field, others in fields_of(document).items():
            usual = [field] if field in configured else [field, *others, *VENDOR_NAMES.get(field, ())]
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
        return self._read(fields)[0].values

    def sort(self, fields: Mapping[str, Any]) -> Mapped:
        mapped, read = self._read(fields)
        if len(read) < len(fields) or self.paths:
            read.update(match.parts for path in self._ignored_paths for match in path.finditer(fields))
            for name, value in fields.items():
                if (name,) not in read:
                    mapped.unused.extend(leaf for leaf in leaves(value, (name,)) if self._is_unused(*leaf, read))
        return mapped

    def _read(self, fields: Mapping[str, Any]) -> tuple[Mapped, set[Place]]:
        values, names, doubled, _ = mapped = Mapped({}, {}, set(), [])
        read: set[Place] = set()
        for target, path in self.paths.items():
            if found := [match for match in path.finditer(fields) if not is_blank(match.obj)]:
                # Several matches stay a list, which is refused: taking the first would be a guess.
                values[target] = found[0].obj if len(found) == 1 else [match.obj for match in found]
                names[target] = dotted(found[0].parts) or self._selectors[target]
                read.update(match.parts for match in found)
        for target, name in self.plan(tuple(fields)):
            if is_blank(value := fields[name]):
                continue
            if target in values:
                if name != names[target]:
                    doubled.add(target)
            elif not self._must_not_convert(target, name, names):
                values[target], names[target] = value, name
                read.add((name,))
        return mapped, read

    def _must_not_convert(self, target: str, name: str, names: Mapping[str, str]) -> bool:
        amount = _SCALED.get(target)
        is_own = amount is not None and names.get(amount) == amount
        return is_own and target not in self._selectors and is_vendor_name(target, name)

    def _is_unused(self, place: Place, value: Any, read: set[Place]) -> bool:
        for depth in range(1, len(place) + 1):
            if place[:depth] in read or (self._ignored_keys and name_key(dotted(place[:depth])) in self._ignored_keys):
                return False
        return not is_blank(value)

    def _plan(self, names: tuple[str, ...]) -> Plan:
        by_key: dict[str, list[str]] = {}
        for name in names:
            by_key.setdefault(name_key(name), []).append(name)
        return tuple((target, name) for target, key in self._keys for name in by_key.get(key, ()))
