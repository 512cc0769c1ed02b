"""Reads and checks records a column at a time, collecting every failure of each."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress, count
from typing import NamedTuple

import pyarrow as pa

from bunkerflow.contract import tables
from bunkerflow.contract.fields import BY_NAME, OPTIONAL, REQUIRED, Document
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.batches import Records
from ingestion.pipeline.columns import Column
from ingestion.pipeline.normalize import casts
from ingestion.pipeline.normalize.alike import Alike
from ingestion.pipeline.normalize.amount_rules import PriceRule, QuantityRule
from ingestion.pipeline.normalize.column_reader import ColumnReader, apply, totals
from ingestion.pipeline.normalize.documents import DocumentReader
from ingestion.pipeline.normalize.rules import Rule, Rulebook
from ingestion.values import codes, identity, statuses, times
from ingestion.values.names import dotted
from ingestion.values.unused import doubts
from ingestion.values.unused.contradictions import Default, says_credit
from ingestion.values.versions import Version

_OPTIONAL_TYPES = {field.column: tables.type_of(field.kind) for field in OPTIONAL}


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
    source, reader = alike.source, ColumnReader(alike)
    versions = reader.optional("sourceVersion", lambda cell: times.read_version(cell, "sourceVersion", alike.dialect))
    own_statuses = source.cancelled_statuses, source.live_statuses
    cancels = reader.optional("status", lambda cell: statuses.read_status(cell, *own_statuses))

    # A cancellation needs no other field.
    reader.excused = cancellations = set(compress(count(), cancels))
    columns = DocumentReader(alike, reader, rulebook).payloads() if source.document else _plain(alike, reader, rulebook)
    reader.note(_doubts(alike, rulebook))
    for problems in reader.problems.values():  # the status and what could not be read come first
        problems.sort(key=lambda problem: problem.code in codes.INVALID and problem.field != "status")

    record_ids = _record_ids(reader, alike, records)
    return Normalized(record_ids, versions, pa.table(columns, tables.PAYLOADS), cancellations, reader.problems)


def _plain(alike: Alike, reader: ColumnReader, rulebook: Rulebook) -> dict[str, pa.Array]:
    """Reads the payloads of a source that declares no document."""
    columns = {field.column: reader.column(field, rulebook.rule(field, alike)) for field in REQUIRED if field.is_read}
    columns["total_usd"] = totals(columns["quantity_mt"], columns["price_usd_per_mt"])
    return columns | {column: pa.nulls(len(alike.rows), kind) for column, kind in _OPTIONAL_TYPES.items()}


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
    idle = _idle_defaults(alike)
    if Default.DOLLARS in idle:
        convertible = [name for name in convertible if name != "priceUsdPerMt"]
    if Default.TONNES in idle:
        convertible = [name for name in convertible if name != "quantityMt"]
    for place, unused in alike.unused.items():
        odd = [each for each in unused if not (alike.line.is_credit and says_credit(dotted(each[0]), each[1]))]
        quantity, price = (
            rule.says(alike.columns[name].cells[place] if name in alike.columns else None)
            for name, rule in rules.items()
        )
        yield (
            place,
            doubts.problems(odd, doubts.in_doubt(quantity, price, stated) - idle, convertible, alike.source.assumed),
        )


def _idle_defaults(alike: Alike) -> set[Default]:
    """Those on which nothing rests: a delivery's price counts for nothing, and a fee has no tonnes."""
    if alike.source.document is Document.DELIVERY:
        return {Default.DOLLARS, Default.PER_TONNE}
    idle = {Default.TONNES, Default.PER_TONNE} if alike.line.is_fee else set()
    return idle | {Default.PURCHASE} if alike.line.is_credit else idle


def takes_reference_for_id(alike: Alike, records: Records) -> bool:
    return not (records[alike.rows[0]].record_id or alike.source.id or "sourceRecordId" in alike.columns)


def _record_ids(reader: ColumnReader, alike: Alike, records: Records) -> list[str]:
    """Takes the ids that the channel gave, or else those in the fields. An id that cannot be read is blank."""
    source, given = alike.source, records[alike.rows[0]].record_id and [records[row].record_id for row in alike.rows]
    name = "tradeReference" if takes_reference_for_id(alike, records) else "sourceRecordId"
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
        is_excused = bool(given and place in reader.excused and records[alike.rows[place]].replay)
        is_excused = is_excused or (
            source.document is not None and name == "tradeReference"
        )  # `declared` asks for an id
        if not is_excused and all(problem.field != name for problem in reader.problems.get(place, ())):
            reader.problems[place] += failure
    return record_ids
