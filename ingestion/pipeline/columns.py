"""Columns of values as they were sent, and applying a rule for one value to them: once for each distinct value."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, count
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from bunkerflow.contract.problems import Problem
from ingestion.values.codes import BadValue
from ingestion.values.text import is_blank

Value = TypeVar("Value")

# Python is done with fewer cells than this sooner than Arrow has begun.
_WORTH_ARROW = 50


class Column:
    """One field's cells: each text, a `jsontext.Number`, None, or any other JSON."""

    def __init__(self, cells: Sequence[Any], parts: Sequence["Column"] = ()) -> None:
        """Converts the cells at once, while the processor still has them at hand, unless its `parts` have."""
        self.cells = cells
        self.texts: pa.Array | None = None
        """The cells in Arrow, with null for those that it cannot hold as text. None for a short column."""
        self.kinds: set[type] = set().union(*(each.kinds for each in parts)) or set(map(type, cells))
        if parts and all(each.texts is not None for each in parts):
            self.texts = pa.concat_arrays([each.texts for each in parts])
        elif len(cells) >= _WORTH_ARROW:
            self.texts = _texts(cells)

    @classmethod
    def joined(cls, columns: Sequence["Column"]) -> "Column":
        return columns[0] if len(columns) == 1 else cls(_Chained([each.cells for each in columns]), columns)

    def __len__(self) -> int:
        return len(self.cells)

    def picked(self, rows: Iterable[int]) -> "Column":
        return Column(list(map(self.cells.__getitem__, rows)))

    def has_blank(self) -> bool:
        texts = self.texts
        if texts is None or texts.null_count:
            return any(map(is_blank, self.cells))
        least, most = pc.min_max(texts).as_py().values()
        is_all_visible = least >= "!" and most < "\x7f"  # as to how each starts
        return not is_all_visible and any(map(is_blank, texts.unique().to_pylist()))


class _Chained(Sequence[Any]):
    """Sequences, one after another. Most columns are read only through Arrow, so they are copied only on demand."""

    def __init__(self, parts: Sequence[Sequence[Any]]) -> None:
        self._parts = parts

    @cached_property
    def _all(self) -> list[Any]:
        return list(self)

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._parts)

    def __getitem__(self, row: Any) -> Any:
        return self._all[row]


def _texts(cells: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(cells, pa.string())
    except (pa.ArrowException, UnicodeError):
        return pa.array([cell if isinstance(cell, str) and cell.isascii() else None for cell in cells], pa.string())


class Failure(tuple[Problem, ...]):
    """A rule's answer for a value that it rejects."""

    __slots__ = ()


def attempt(field: str, rule: Callable[..., Value], *cells: Any) -> Value | Failure:
    """Calls a rule, and blames the field if it raises `BadValue`."""
    try:
        return rule(*cells)
    except BadValue as error:
        return Failure([error.of(field)])


class Answers(NamedTuple):
    distinct: list[Any]
    places: list[int] | pa.Array
    """For each row, the place of its answer in `distinct`."""

    def failures(self) -> Iterator[tuple[int, Failure]]:
        """Yields each rejected row with its problems."""
        has_failed = [type(answer) is Failure for answer in self.distinct]
        if any(has_failed):
            places = self._places()
            for row in compress(count(), map(has_failed.__getitem__, places)):
                yield row, self.distinct[places[row]]

    def to_list(self) -> list[Any]:
        """Gives each row's answer, or None where it was rejected."""
        return list(map(self._values().__getitem__, self._places()))

    def to_array(self, kind: pa.DataType) -> pa.Array:
        """Gives the same in Arrow."""
        if isinstance(self.places, list) and len(self.places) < _WORTH_ARROW:
            return pa.array(self.to_list(), kind)
        return pa.array(self._values(), kind).take(pa.array(self.places, pa.int32()))

    def _values(self) -> list[Any]:
        return [None if type(answer) is Failure else answer for answer in self.distinct]

    def _places(self) -> list[int]:
        return self.places if isinstance(self.places, list) else list(self.places.to_pylist())


def once_each(rule: Callable[..., Any], *columns: Column) -> Answers:
    """Calls the rule with one cell of each column, once for each distinct row of them."""
    texts = columns[0].texts if len(columns) == 1 else None
    # The JSON number 1.250 equals the text "1.250", and is read differently.
    if texts is not None and not texts.null_count and len(kinds := columns[0].kinds) == 1:
        coded = texts.dictionary_encode()
        return Answers(list(map(rule, map(next(iter(kinds)), coded.dictionary.to_pylist()))), coded.indices)
    keys = list(zip(*map(_keys, columns), strict=True))
    rows = dict(zip(keys, count()))
    distinct = list(map(rule, *(map(column.cells.__getitem__, rows.values()) for column in columns)))
    return Answers(distinct, list(map(dict(zip(rows, count())).__getitem__, keys)))


def _keys(column: Column) -> Sequence[Hashable]:
    if column.kinds <= {str, type(None)}:
        return column.cells
    keys: list[Any] = [(type(cell), cell if isinstance(cell, str) else repr(cell)) for cell in column.cells]
    return keys
