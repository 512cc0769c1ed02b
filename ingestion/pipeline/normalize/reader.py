"""Reads and checks records a column at a time, collecting every failure of each."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import compress, count
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract import tables
from bunkerflow.contract.fields import BY_NAME, OPTIONAL, REQUIRED, Field
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.batches import Records
from ingestion.pipeline.columns import Answers, Column, Failure, attempt, once_each
from ingestion.pipeline.normalize import casts
from ingestion.pipeline.normalize.alike import Alike
from ingestion.pipeline.normalize.amount_rules import PriceRule, QuantityRule
from ingestion.pipeline.normalize.rules import Rule, Rulebook
from ingestion.values import codes, identity, statuses, times
from ingestion.values.amounts import conversion
from ingestion.values.unused import doubts
from ingestion.values.versions import Version


class Normalized(NamedTuple):
    """Records that are alike, each at its place among them."""

    record_ids: list[str]
    versions: Sequence[Version | None]
    payloads: pa.Table
    """A row means nothing where the record has problems, or cancels."""
    cancellations: Collection[int]
    problems: dict[int, list[Problem]]


def normalize(alike: Alike, records: Records, rulebook: Rulebook) -> Normalized:
    """Never raises because of what a record holds. `records` is the whole batch."""
    source, reader = alike.source, _Reader(alike)
    versions = reader.optional("sourceVersion", lambda cell: times.read_version(cell, "sourceVersion", alike.dialect))
    own_statuses = source.cancelled_statuses, source.live_statuses
    cancels = reader.optional("status", lambda cell: statuses.read_status(cell, *own_statuses))

    # A cancellation needs no other field.
    reader.excused = cancellations = set(compress(count(), cancels))
    columns = {field.column: reader.column(field, rulebook.rule(field, alike)) for field in REQUIRED if field.is_read}
    columns |= {field.column: pa.nulls(len(alike.rows), tables.type_of(field.kind)) for field in OPTIONAL}
    columns["total_usd"] = _totals(columns["quantity_mt"], columns["price_usd_per_mt"])
    reader.note(_doubts(alike, rulebook))
    for problems in reader.problems.values():
        problems.sort(key=lambda problem: problem.code in codes.INVALID)  # what could not be read comes first

    record_ids = _record_ids(reader, alike, records)
    return Normalized(record_ids, versions, pa.table(columns, tables.PAYLOADS), cancellations, reader.problems)


class _Reader:
    """Applies rules to the columns of records that are alike, and notes whom they reject."""

    def __init__(self, alike: Alike) -> None:
        self._alike, self._count = alike, len(alike.rows)
        self.problems: dict[int, list[Problem]] = defaultdict(list)
        self.excused: Collection[int] = ()

    def note(self, failures: Iterable[tuple[int, Iterable[Problem]]]) -> None:
        for place, problems in failures:
            if problems and place not in self.excused:
                self.problems[place] += problems

    def cells(self, name: str) -> Column | None:
        return self._alike.columns.get(name)

    def optional(self, name: str, rule: Callable[[Any], Any]) -> list[Any]:
        """Reads a field that is no part of the payload."""
        if name not in self._alike.columns:
            return [None] * self._count
        return self._noted(once_each(partial(attempt, name, rule), self._alike.columns[name])).to_list()

    def column(self, field: Field, rule: Rule) -> pa.Array:
        kind, companions = tables.type_of(field.kind), list(map(self.cells, rule.companions))
        if field.name not in self._alike.columns:
            if field.required:
                if rule.factor:
                    self._noted(_with_gaps(rule.factor, self._count, *companions))
                self.note((place, [self._missing(field.name)]) for place in range(self._count))
            return pa.nulls(self._count, kind)
        values, failures = apply(field.name, rule, kind, self._count, self.cells(field.name), *companions)
        self.note(failures)
        return values

    def _noted(self, answers: Answers) -> Answers:
        self.note(answers.failures())
        return answers

    def _missing(self, name: str) -> Problem:
        field_map = self._alike.source.field_map
        places = [*([str(field_map.paths[name])] if name in field_map.paths else []), *field_map.names[name]]
        return Problem(name, "required", f"{name} is missing or blank. It is looked for as {', '.join(places)}.")


def apply(
    name: str, rule: Rule, kind: pa.DataType, length: int, *columns: Column | None
) -> tuple[pa.Array, Iterable[tuple[int, Failure]]]:
    """Reads a column beside its companions: the plain cells by the cast, and each distinct other one by the rule."""
    read, (own, *companions) = partial(attempt, name, rule.read), columns
    if not (rule.cast and own and own.texts is not None):
        answers = _with_gaps(read, length, *columns)
        return answers.to_array(kind), answers.failures()
    plain, factor = rule.cast(own.texts), rule.factor
    if factor and (any(companions) or factor(*companions) is not conversion.ONE):
        is_unconverted = _with_gaps(lambda *measure: factor(*measure) is conversion.ONE, length, *companions)
        plain = pc.if_else(is_unconverted.to_array(pa.bool_()), plain, None)
    if not plain.null_count:
        return plain, ()
    others = pc.indices_nonzero(plain.is_null()).to_pylist()
    answers = _with_gaps(read, len(others), *(column and column.picked(others) for column in columns))
    failures = ((others[place], failure) for place, failure in answers.failures())
    return pc.replace_with_mask(plain, plain.is_null(), answers.to_array(kind)), failures


def _with_gaps(rule: Callable[..., Any], length: int, *columns: Column | None) -> Answers:
    """Is `once_each`, where a field that the records lack is None in every row."""
    if all(columns) and columns:
        return once_each(rule, *filter(None, columns))
    if not any(columns):
        return Answers([rule(*columns)], [0] * length)

    def filled(*cells: Any) -> Any:
        given = iter(cells)
        return rule(*(column and next(given) for column in columns))

    return once_each(filled, *filter(None, columns))


def _totals(quantities: pa.Array, prices: pa.Array) -> pa.Array:
    kind = tables.PAYLOADS.field("total_usd").type
    return pc.round(pc.multiply(quantities, prices), kind.scale, "half_to_even").cast(kind)


def _doubts(alike: Alike, rulebook: Rulebook) -> Iterable[tuple[int, list[Problem]]]:
    """Yields the problems of the records whose unused fields contradict a default that they rely on."""
    if not alike.unused:
        return
    rules = {
        "quantityMt": QuantityRule(BY_NAME["quantityMt"], alike, rulebook.limits),
        "priceUsdPerMt": PriceRule(BY_NAME["priceUsdPerMt"], alike, rulebook.limits),
    }
    stated = [rule.companions[0] for rule in rules.values() if rule.is_scaled and rule.companions[0] in alike.names]
    convertible = [name for name, rule in rules.items() if rule.is_convertible]
    for place, unused in alike.unused.items():
        said = (
            rule.says(alike.columns[name].cells[place] if name in alike.columns else None)
            for name, rule in rules.items()
        )
        yield place, doubts.problems(unused, doubts.in_doubt(*said, stated), convertible, alike.source.assumed)


def _record_ids(reader: _Reader, alike: Alike, records: Records) -> list[str]:
    """Takes the ids that the channel gave, or else those in the fields. An id that cannot be read is blank."""
    source, given = alike.source, records[alike.rows[0]].record_id and [records[row].record_id for row in alike.rows]
    name = "sourceRecordId" if given or source.id or "sourceRecordId" in alike.columns else "tradeReference"
    rule = Rule(lambda cell: identity.reference(identity.record_id(cell)), cast=casts.references)
    columns = [Column(given) if given else reader.cells(name)]
    if source.id and not given:
        rule = Rule(lambda *parts: identity.composite_id(source.id, parts))
        columns = list(map(reader.cells, source.field_map.id_targets))
    column, failures = apply(name, rule, tables.TEXT, len(alike.rows), *columns)
    record_ids: list[str] = column.to_pylist()
    for place, failure in failures:
        record_ids[place] = (given and given[place]) or ""
        # An operator must be able to cancel a trade that is stored under an id such as NULL.
        is_excused = given and place in reader.excused and records[alike.rows[place]].replay
        if not is_excused and all(problem.field != name for problem in reader.problems.get(place, ())):
            reader.problems[place] += failure
    return record_ids
