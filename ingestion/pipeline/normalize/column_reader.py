"""Applies rules to columns, and collects the failures of each record."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract import tables
from bunkerflow.contract.fields import Field, Kind
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.columns import Answers, Column, Failure, attempt, once_each
from ingestion.pipeline.normalize.alike import Alike
from ingestion.pipeline.normalize.rules import Rule
from ingestion.values.amounts import conversion
from ingestion.values.names import CUSTOMER


class ColumnReader:
    """Applies rules to the columns of records that are alike, and notes whom they reject."""

    def __init__(self, alike: Alike) -> None:
        self._alike, self._count = alike, len(alike.rows)
        self.problems: dict[int, list[Problem]] = defaultdict(list)
        self.excused: Collection[int] = ()

    def note(self, failures: Iterable[tuple[int, Iterable[Problem]]]) -> None:
        for place, problems in failures:
            if problems and place not in self.excused:
                self.problems[place] += [each for each in problems if each not in self.problems[place]]

    def cells(self, name: str) -> Column | None:
        return self._alike.columns.get(name)

    def optional(self, name: str, rule: Callable[[Any], Any]) -> list[Any]:
        """Reads a field that is no part of the payload."""
        if name not in self._alike.columns:
            return [None] * self._count
        return self._noted(once_each(partial(attempt, name, rule), self._alike.columns[name])).to_list()

    def column(self, field: Field, rule: Rule, *, is_needed: bool = True, kind: Kind | None = None) -> pa.Array:
        """Reads a field's cells, as another `kind` than its own if the rule is for that."""
        values_type, companions = tables.type_of(kind or field.kind), list(map(self.cells, rule.companions))
        if field.name not in self._alike.columns:
            if is_needed:
                if rule.factor:
                    self._noted(with_gaps(rule.factor, self._count, *companions))
                self.note((place, [self._missing(field.name)]) for place in range(self._count))
            return pa.nulls(self._count, values_type)
        values, failures = apply(field.name, rule, values_type, self._count, self.cells(field.name), *companions)
        self.note(failures)
        return values

    def _noted(self, answers: Answers) -> Answers:
        self.note(answers.failures())
        return answers

    def _missing(self, name: str) -> Problem:
        field_map = self._alike.source.field_map
        places = [*([str(field_map.paths[name])] if name in field_map.paths else []), *field_map.names[name]]
        if name == "counterparty" and self._alike.line.is_sale:
            places = [name, *field_map.names[CUSTOMER]]
        return Problem(name, "required", f"{name} is missing or blank. It is looked for as {', '.join(places)}.")


def apply(
    name: str, rule: Rule, kind: pa.DataType, length: int, *columns: Column | None
) -> tuple[pa.Array, Iterable[tuple[int, Failure]]]:
    """Reads a column beside its companions: the plain cells by the cast, and each distinct other one by the rule."""
    read, (own, *companions) = partial(attempt, name, rule.read), columns
    if not (rule.cast and own and own.texts is not None):
        answers = with_gaps(read, length, *columns)
        return answers.to_array(kind), answers.failures()
    plain, factor = rule.cast(own.texts), rule.factor
    if factor and (any(companions) or factor(*companions) is not conversion.ONE):
        is_unconverted = with_gaps(lambda *measure: factor(*measure) is conversion.ONE, length, *companions)
        plain = pc.if_else(is_unconverted.to_array(pa.bool_()), plain, None)
    if not plain.null_count:
        return plain, ()
    others = pc.indices_nonzero(plain.is_null()).to_pylist()
    answers = with_gaps(read, len(others), *(column and column.picked(others) for column in columns))
    failures = ((others[place], failure) for place, failure in answers.failures())
    return pc.replace_with_mask(plain, plain.is_null(), answers.to_array(kind)), failures


def with_gaps(rule: Callable[..., Any], length: int, *columns: Column | None) -> Answers:
    """Is `once_each`, where a field that the records lack is None in every row."""
    if all(columns) and columns:
        return once_each(rule, *filter(None, columns))
    if not any(columns):
        return Answers([rule(*columns)], [0] * length)

    def filled(*cells: Any) -> Any:
        given = iter(cells)
        return rule(*(column and next(given) for column in columns))

    return once_each(filled, *filter(None, columns))


def totals(quantities: pa.Array, prices: pa.Array) -> pa.Array:
    kind = tables.PAYLOADS.field("total_usd").type
    return pc.round(pc.multiply(quantities, prices), kind.scale, "half_to_even").cast(kind)
