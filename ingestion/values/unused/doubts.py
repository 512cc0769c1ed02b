"""The `unused_field` rule: a record is rejected if a field that nothing reads contradicts a default."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from bunkerflow.contract.problems import Problem, quote
from ingestion.values import names, statuses
from ingestion.values.amounts import labels, measures
from ingestion.values.amounts.labels import Label
from ingestion.values.names import Place
from ingestion.values.text import MAX_LENGTH, name_key
from ingestion.values.unused.contradictions import Default, contradiction

_MOST_PROBLEMS = 5
_AMOUNTS = {Default.TONNES: "quantityMt", Default.DOLLARS: "priceUsdPerMt"}


def in_doubt(quantity: Label, price: Label, stated: Collection[str]) -> frozenset[Default]:
    """The defaults that a record relies on, given what its amounts' values and names say, and which fields it has."""
    is_settled = {
        Default.TONNES: quantity.unit or "unit" in stated,
        Default.DOLLARS: price.currency or "currency" in stated,
        Default.PER_TONNE: price.unit,
        Default.UNSCALED: quantity.unit and price.currency,
    }
    return frozenset(default for default in Default if not is_settled.get(default))


def problems(
    unused: Iterable[tuple[Place, Any]], doubted: frozenset[Default], convertible: Collection[str], assumed: Label
) -> list[Problem]:
    """`assumed` holds the source's own defaults.

    `convertible` are the amounts that the record's `unit` or `currency` would convert, whatever their names say. A
    field that is plainly one of those two under another name casts doubt on them too.
    """
    found: list[Problem] = []
    for place, value in unused:
        name = names.dotted(place)
        for default in sorted(contradiction(name, value)):
            amount = _AMOUNTS.get(default, "")
            is_scale = amount in convertible and names.is_vendor_name(measures.SCALES[amount], name)
            if (default in doubted or is_scale) and not _agrees(default, value, assumed):
                found.append(_problem(place, value, default))
                break
        if len(found) == _MOST_PROBLEMS:
            break
    return found


def _agrees(default: Default, value: Any, assumed: Label) -> bool:
    if default not in _AMOUNTS or not (said := labels.read(value)):
        return False
    return said.unit == assumed.unit if default is Default.TONNES else said.currency == assumed.currency


def _problem(place: Place, value: Any, default: Default) -> Problem:
    text = json.dumps(value) if isinstance(value, bool) else value.strip()
    name, selector = names.dotted(place), _toml(names.selector(place))
    if default is Default.LIVE and name_key(text) in ("creditnote", "creditmemo"):
        remedy = f'To read it as a credit, set document = "invoice" and fields = {{ invoiceType = {selector} }}'
    elif default is Default.LIVE:
        remedy = f"To read it, set fields = {{ status = {selector} }}"
        if len(text) > 5 and any(map(str.isdigit, text)):
            remedy = "If the trade is off, send it with the status cancelled"
        elif not statuses.cancels(text, (), ()):
            remedy += f" and cancelled_statuses = [{_toml(text)}]"
    elif default is Default.PURCHASE:
        remedy = (
            "A credit is no trade: discard it, and amend or cancel the trade that it corrects. "
            'A source with document = "invoice" reads credits, from a negative quantityMt or amountUsd'
        )
    elif default is Default.UNSCALED:
        remedy = "Send the amounts in tonnes and dollars"
    elif default is Default.PER_TONNE:
        remedy = 'Name the field that has the price per tonne, as in fields = { priceUsdPerMt = "USD per MT" }'
    else:
        remedy = f"To read it, set fields = {{ {measures.SCALES[_AMOUNTS[default]]} = {selector} }}"
    message = (
        f"Nothing reads {quote(name)}, but its value {quote(text)} casts doubt on whether {default}. {remedy}. "
        f"If it has no bearing on the trade, set ignore = [{selector}] for the source."
    )
    return Problem(name if name.isprintable() and len(name) <= MAX_LENGTH else quote(name), "unused_field", message)


def _toml(text: str) -> str:
    return json.dumps(text[:MAX_LENGTH], ensure_ascii=not text.isprintable())
