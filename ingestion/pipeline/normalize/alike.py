"""Lays records out as columns: one set for all those that feed the same fields under the same names."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count
from typing import Any, NamedTuple

from ingestion.config import Config
from ingestion.config.source import Source
from ingestion.pipeline.batches import Records
from ingestion.pipeline.columns import Column, once_each
from ingestion.pipeline.records import Block, RawRecord
from ingestion.values.dialect import Dialect
from ingestion.values.names import FieldMap, Mapped, Place, dotted, leaves
from ingestion.values.text import is_blank
from ingestion.values.unused.contradictions import contradiction

Unused = list[tuple[Place, Any]]


class Line(NamedTuple):
    """What sets some records of a source of documents apart from its others."""

    is_sale: bool = False
    is_range: bool = False
    has_amount: bool = False
    is_fee: bool = False
    is_credit: bool = False
    is_return: bool = False
    """Its quantity is negative."""


_PLAIN = Line()


@dataclass
class Alike:
    """Records of one source that are read in one way. No cell of theirs is blank."""

    source_name: str
    source: Source
    dialect: Dialect
    names: dict[str, str]
    """By target, the name or the path that feeds it. A default has none."""
    doubled: set[str]
    """The targets that have a value under a second name too."""
    rows: list[int]
    """Their places in the batch."""
    columns: dict[str, Column]
    """By target."""
    unused: dict[int, Unused]
    """By place in `rows`, the unused fields of the records that have one which may contradict a default."""
    line: Line = _PLAIN


class _Sorted(NamedTuple):
    """Some records with the same names, of which the same are blank."""

    rows: Sequence[int]
    form: Mapped
    """Its values are columns."""
    unused: dict[int, Unused]


def lay_out(records: Records, config: Config) -> Iterator[Alike]:
    """Leaves out the records that have no fields."""
    by_reading: dict[Hashable, list[_Sorted]] = defaultdict(list)
    for first, rows, columns in _by_names(records):
        for part in _sorted(records, rows, columns, config.source(first.source, first.dialect).field_map):
            reading = first.source, repr(first.dialect), not first.record_id
            by_reading[*reading, *part.form.names.items(), *sorted(part.form.doubled), *part.form.values].append(part)

    for parts in by_reading.values():
        first, form = records[parts[0].rows[0]], parts[0].form
        source, rows = config.source(first.source, first.dialect), []
        unused: dict[int, Unused] = {}
        for part in parts:
            unused |= {len(rows) + place: fields for place, fields in part.unused.items() if fields}
            rows += part.rows
        columns = {target: Column([value] * len(rows)) for target, value in source.defaults.items()}
        columns |= {target: Column.joined([part.form.values[target] for part in parts]) for target in form.values}
        yield Alike(
            first.source, source, first.dialect or source.dialect, form.names, form.doubled, rows, columns, unused
        )


def mapped(record: RawRecord, field_map: FieldMap) -> Mapped:
    """Sorts one record's fields, with a replay's patch laid over them."""
    fields = record.fields or {}
    if not (record.replay and (patch := record.replay.patch)):
        return field_map.sort(fields)
    # A patch wins under any of a field's names, also where the record used a name that ranks higher.
    # Under the contract's name it replaces only the value, and not what the record's name said of its measure.
    sent, both, patched = field_map.sort(fields), field_map.sort(fields | patch), field_map.sort(patch)
    values = sent.values | both.values | patched.values
    for target in sent.values.keys() - both.values.keys():
        if sent.names[target] in patch:
            del values[target]
    replaced = {(name,) for name in sent.names.values()}
    unused = [(place, value) for place, value in both.unused if place not in replaced]
    renamed = {target: name for target, name in patched.names.items() if name != target or target == "counterparty"}
    return Mapped(values, both.names | sent.names | renamed, sent.doubled, unused)


def _by_names(records: Records) -> Iterator[tuple[RawRecord, list[int], dict[str, Column]]]:
    """Yields the first, the rows and the columns of the records that differ only in their values."""
    blocks: dict[Hashable, dict[int, Block]] = defaultdict(dict)
    singles: dict[Hashable, dict[int, Mapping[str, Any]]] = defaultdict(dict)
    for row, piece in records.pieces.items():
        if isinstance(piece, Block):
            blocks[piece.source, id(piece.dialect), *piece.columns][row] = piece
        elif piece.fields is not None:
            alone = row if piece.replay and piece.replay.patch else None
            singles[piece.source, id(piece.dialect), not piece.record_id, alone, *piece.fields][row] = piece.fields

    for same in blocks.values():
        rows = list(chain.from_iterable(range(start, start + len(block.raws)) for start, block in same.items()))
        names = same[rows[0]].columns
        yield (
            records[rows[0]],
            rows,
            {name: Column.joined([each.columns[name] for each in same.values()]) for name in names},
        )
    for fields in singles.values():
        rows, cells = list(fields), zip(*(each.values() for each in fields.values()), strict=True)
        yield records[rows[0]], rows, dict(zip(fields[rows[0]], map(Column, cells), strict=True))


def _sorted(records: Records, rows: list[int], columns: dict[str, Column], field_map: FieldMap) -> Iterator[_Sorted]:
    """Maps the columns to targets. That depends on the names, and on which of those that are read have a value."""
    if field_map.paths or len(rows) == 1:  # where a path or a patch leads depends on the values too
        for row in rows:
            one = mapped(records[row], field_map)
            yield _Sorted(
                [row],
                one._replace(values={target: Column([each]) for target, each in one.values.items()}),
                {0: one.unused},
            )
        return

    gappy = [name for _, name in field_map.plan(tuple(columns)) if columns[name].has_blank()]
    by_blanks: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for place, blanks in enumerate(zip(*(map(is_blank, columns[name].cells) for name in gappy), strict=True)):
        by_blanks[blanks].append(place)
    for blanks, places in by_blanks.items() or [((), [])]:
        own_rows = [rows[place] for place in places] or rows
        own = {name: column.picked(places) for name, column in columns.items()} if places else columns
        form = field_map.sort(dict.fromkeys(columns, "?") | dict.fromkeys(compress(gappy, blanks)))
        suspects = {place for (name, *_), _ in form.unused for place in _suspects(str(name), own[str(name)])}
        unused = {place: mapped(records[own_rows[place]], field_map).unused for place in suspects}
        yield _Sorted(
            own_rows, form._replace(values={target: own[name] for target, name in form.names.items()}), unused
        )


def _suspects(name: str, column: Column) -> Iterator[int]:
    def may_contradict(cell: Any) -> bool:
        if isinstance(cell, dict | list):
            return any(contradiction(dotted(place), value) for place, value in leaves(cell, (name,)))
        return bool(contradiction(dotted((name,)), cell))

    return compress(count(), once_each(may_contradict, column).to_list())
