"""Suggests a mapping from the columns' names and values. A person confirms it: nothing is ever read by a suggestion."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.utils import timezone

from bunkerflow.contract.fields import BY_NAME, Document
from bunkerflow.contract.jsontext import Number
from ingestion import config
from ingestion.channels.files.mapping import vocabulary
from ingestion.channels.files.reading import Columns
from ingestion.channels.files.tables.sheet import DAY_ZERO
from ingestion.config.mapping import Settings
from ingestion.values import date_cells, dates, names, times, vessels
from ingestion.values.amounts import conversion, currencies, labels, notation, numbers, units
from ingestion.values.codes import BadValue
from ingestion.values.dialect import Dialect
from ingestion.values.text import name_words

_JUDGED_VALUES = 20
_BY_USUAL_NAME, _BY_WORD, _BY_VALUES = 4, 1, 3
_TELLING = ("vesselImo", "port", "product", "unit", "currency")
"""The fields that their values alone give away."""
_OFTEN_BY_NAME = ("port", "product", "unit", "currency")
"""Those whose column may hold other spellings than are known, for which there are aliases."""
_AMOUNTS = ("quantityMt", "priceUsdPerMt", "amountUsd")
_DATES = ("tradedAtUtc", "deliveryDate")


def document(columns: Columns) -> str | None:
    found = fields(columns, Document.INVOICE)
    if "bdnNumber" in found and found.keys().isdisjoint({"priceUsdPerMt", "amountUsd"}):
        return Document.DELIVERY.value
    return Document.INVOICE.value if found.keys() >= {"invoiceNumber", "tradeReference"} else None


def settings(columns: Columns, kind: str | None, kept: Settings) -> Settings:
    """Adds to the settings that are kept from an earlier mapping. The way that this file writes its values wins."""
    own, fixed = kept.get("fields", {}), kept.get("defaults", {})
    taken = {*own.values(), *kept.get("ignore", ())}
    found = fields({name: values for name, values in columns.items() if name not in taken}, kind, own) | own
    shown = {
        "decimal": _only(_marks(columns, found)),
        "date_order": _only(_orders(value for field in _DATES for value in columns.get(found.get(field, ""), ()))),
    }
    guessed = {"id": _id(columns, kind, found)} | kept | {key: each or kept.get(key) for key, each in shown.items()}
    return guessed | {"fields": found, "defaults": dict(_defaults(kind, found)) | fixed}


def fields(columns: Columns, kind: str | None, settled: Collection[str] = ()) -> dict[str, str]:
    """Gives each field the column that suits it best, and no column to two."""
    usual = names.FieldMap({}, (), document=kind).plan(tuple(columns))
    wanted = [field for field in names.fields_of(kind) if field not in settled and field != "sourceRecordId"]
    scores = {
        (field, name): _score(field, name, values, (field, name) in usual)
        for field in wanted
        for name, values in columns.items()
    }
    found: dict[str, str] = {}
    for field, name in sorted(scores, key=lambda pair: -scores[pair]):
        if scores[field, name] and field not in found and name not in found.values():
            found[field] = name
    free = [name for name in columns if name not in found.values()]
    last_resorts = {
        "tradeReference": [name for name in free if not kind and vocabulary.says("invoiceNumber", name)],
        "tradedAtUtc": [name for name in free if "deliveryDate" not in found and _fits("tradedAtUtc", columns[name])],
    }
    return {field: each[0] for field, each in last_resorts.items() if each and field in wanted} | found


def _score(field: str, name: str, values: list[str], is_usual: bool) -> float:
    said = vocabulary.says(field, name, in_compounds=field in names.REQUIRED)
    if field == "quantityMt" and (labels.of_name(name).currency or vocabulary.says("priceUsdPerMt", name)):
        return 0
    if field == "priceUsdPerMt" and all(labels.of_name(name)):  # such as USD/MT
        said = 1
    by_name = _BY_USUAL_NAME if is_usual else said and _BY_WORD + said
    if not by_name and field not in _TELLING:
        return 0
    if (fits := _fits(field, values)) is False:
        return (
            by_name / 10
            if is_usual or (field in _OFTEN_BY_NAME and vocabulary.says(field, name) and not _are_numbers(values))
            else 0
        )
    if fits is None:
        return by_name if is_usual or _are_numbers(values) or not _fits("tradedAtUtc", values) else 0
    return by_name + _BY_VALUES if field in _TELLING else by_name + _BY_WORD


def _fits(field: str, values: list[str]) -> bool | None:
    """Whether most of the values could be the field's. None if any could."""
    if not (values and (read := _reader(field))):
        return None
    judged, passed = list(dict.fromkeys(values))[:_JUDGED_VALUES], 0
    for value in judged:
        with suppress(BadValue):
            passed += bool(read(value))
    return passed * 2 >= len(judged)


def _are_numbers(values: list[str]) -> bool:
    return bool(_fits("quantityMt", values))


def _reader(field: str) -> Callable[[str], Any] | None:
    if field in _DATES:
        return _date
    if field in ("density", "fxRateToUsd") or (field in BY_NAME and BY_NAME[field].step):
        return lambda value: _readings(value.strip("% "))
    readers: dict[str, Callable[[str], Any]] = {
        "vesselImo": lambda value: vessels.imo_number(value.strip()),
        "port": lambda value: config.port_list().code(value.strip()),
        "product": lambda value: config.current().rules.grade_list.grade(value.strip()),
        "unit": units.evident_unit_of,
        "currency": lambda value: currencies.currency_of(value, currencies.MAJOR_CODES),
    }
    return readers.get(field)


def _date(value: str) -> bool:
    try:
        moment = times.read_time(date_cells.restored(DAY_ZERO, value), "", Dialect())
    except BadValue as error:
        return error.code == "ambiguous_date"
    return config.current().rules.earliest_trade_date <= moment.date() and moment.year <= timezone.now().year + 1


def _readings(value: str) -> dict[str, Any]:
    written = (notation.ends(value) or notation.unsigned(value))[0]
    return numbers.readings(labels.split(written)[0], None)


def _marks(columns: Columns, found: dict[str, str]) -> Iterator[str]:
    """Yields the mark of each amount that has only one reading. 612.250 has only one as dollars a tonne."""
    for field in (each for each in _AMOUNTS if each in found):
        label = labels.of_name(found[field])
        is_plain = field != "amountUsd" and found.keys().isdisjoint({"unit", "currency"})
        is_plain = is_plain and label.unit in (None, units.TONNES) and label.currency in (None, currencies.USD)
        for value in (each for each in columns[found[field]] if not isinstance(each, Number)):
            with suppress(BadValue):
                (mark, _), *others = _readings(value).items()
                if mark and not (others and (not is_plain or conversion.is_believable(others[0][1]))):
                    yield mark


def _orders(values: Iterable[str]) -> Iterator[str]:
    for value in values:
        with suppress(BadValue):
            if len(orders := dates.readings(times.split(value)[0]).keys() & {"dmy", "mdy"}) == 1:
                yield from orders


def _only(said: Iterable[str]) -> str | None:
    return found.pop() if len(found := set(said)) == 1 else None


def _id(columns: Columns, kind: str | None, found: dict[str, str]) -> list[str]:
    """A column of line numbers is taken even if no order has two lines yet: an id must last."""
    if own := [name for field, name in names.FieldMap({}, ()).plan(tuple(columns)) if field == "sourceRecordId"]:
        return own[:1]
    numbered = {Document.DELIVERY: "bdnNumber", Document.INVOICE: "invoiceNumber"}.get(Document(kind or "order"), "")
    if not (first := found.get(numbered) or found.get("tradeReference")):
        return []
    free = (name for name in columns if name not in found.values() and _are_numbers(columns[name]))
    lines = [name for name in free if vocabulary.says(vocabulary.LINE, name)][:1]
    sides = [found["side"]] if kind == Document.ORDER and "side" in found else []
    return [first, *lines, *sides] if kind or lines else []


def _defaults(kind: str | None, found: dict[str, str]) -> Iterator[tuple[str, str]]:
    if "side" in names.fields_of(kind) and "side" not in found:
        yield "side", "buy"
    # Pris (kr.) names a currency in a way that reading a title does not take for certain.
    price = found.get("priceUsdPerMt", "")
    if "currency" not in found and not labels.of_name(price).currency:
        said = filter(None, map(currencies.currency_of, name_words(price).split()))
        yield from (("currency", each) for each in said if each != currencies.USD)
