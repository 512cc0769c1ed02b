"""Divides a document source's records by what they are, and gives each part the columns that it is read from."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

import msgspec

from bunkerflow.contract.fields import Document, Side
from ingestion.pipeline.columns import Column, attempt, once_each
from ingestion.pipeline.normalize.alike import Alike, Line
from ingestion.values.amounts import notation
from ingestion.values.names import CUSTOMER
from ingestion.values.placeholders import is_placeholder
from ingestion.values.sides import read_side
from ingestion.values.text import name_key

_SIGNED = ("quantityMt", "priceUsdPerMt", "amountUsd")


def divide(alike: Alike) -> Iterator[Alike]:
    if not alike.source.document:
        yield alike
        return
    places: dict[Line, list[int]] = defaultdict(list)
    for place, line in enumerate(_lines(alike)):
        places[line].append(place)
    for line, own in places.items():
        part = replace(
            alike,
            line=line,
            rows=[alike.rows[place] for place in own],
            columns={target: column.picked(own) for target, column in alike.columns.items()},
            unused={new: alike.unused[old] for new, old in enumerate(own) if old in alike.unused},
        )
        _arrange(part)
        yield part


def is_absent(cell: Any) -> bool:
    return isinstance(cell, str) and is_placeholder(cell.strip())


def _lines(alike: Alike) -> Iterator[Line]:
    def ask(target: str, question: Callable[[Any], bool], otherwise: bool = False) -> list[bool]:
        column = alike.columns.get(target)
        return once_each(question, column).to_list() if column else [otherwise] * len(alike.rows)

    source = alike.source
    sales = ask("side", lambda cell: attempt("side", read_side, cell) == Side.SELL)
    if source.document is not Document.INVOICE:
        ranges = ask("quantityMt", lambda cell: source.document is Document.ORDER and bool(notation.ends(cell)))
        for is_sale, is_range in zip(sales, ranges, strict=True):
            yield Line(is_sale, is_range)
        return
    answers = zip(
        sales,
        ask("amountUsd", lambda cell: not is_absent(cell)),
        ask("quantityMt", lambda cell: is_absent(cell) or notation.is_zero(cell), otherwise=True),
        ask("product", lambda cell: isinstance(cell, str) and source.is_fee_product(cell)),
        ask("invoiceType", lambda cell: isinstance(cell, str) and source.is_credit_type(cell)),
        *(ask(target, lambda cell: notation.unsigned(cell)[1]) for target in _SIGNED),
        strict=True,
    )
    for is_sale, has_amount, lacks_quantity, is_listed, is_credit_type, *signs in answers:
        is_fee = is_listed or (has_amount and lacks_quantity)
        yield Line(is_sale, False, has_amount, is_fee, is_credit_type or any(signs), is_return=signs[0])


def _arrange(part: Alike) -> None:
    columns, names, line = part.columns, part.names, part.line

    def drop(*targets: str) -> None:
        for target in targets:
            columns.pop(target, None)

    party, mapped = names.get("counterparty"), part.source.fields
    is_named = party and (name_key(party) == "counterparty" or ("counterparty" in mapped and CUSTOMER not in mapped))
    if line.is_sale and not is_named:
        drop("counterparty")  # the supplier of a sale is the source's own firm
        if default := part.source.defaults.get("counterparty"):
            columns["counterparty"] = Column([default] * len(part.rows))
        if CUSTOMER in columns:
            columns["counterparty"] = columns[CUSTOMER]
    if part.source.document is Document.DELIVERY:  # either date may be read as the other
        settled = dict(part.dialect.settled)
        for one, other in permutations(("tradedAtUtc", "deliveryDate")):
            if one in settled and other not in columns:
                settled[other] = settled[one]
        part.dialect = msgspec.structs.replace(part.dialect, settled=settled)
    if part.source.document is Document.INVOICE:
        for target in columns.keys() & _SIGNED:
            columns[target] = Column(once_each(lambda cell: notation.unsigned(cell)[0], columns[target]).to_list())
        if not line.has_amount:
            drop("amountUsd")
        if line.is_fee:
            drop("unit")  # it counts hours or calls as well as tonnes
