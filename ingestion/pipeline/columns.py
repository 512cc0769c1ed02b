"""Columns of values as they were sent, and applying a rule for one value to them: once for each distinct value."""

from collections.abc import Callable, Hashable, Iterator, Sequence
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
    """One field's cells: each text, a `jsontext.Number`, None, or any other JSON.

    Those of one kind of text are kept in Arrow alone, and become Python's values again only if they are asked for.
    """

    def __init__(self, cells: Sequence[Any] | pa.Array, kind: type | None = None) -> None:
        """`kind` is that of all the cells, if the caller knows it. Those in Arrow are otherwise plain text."""
        self.texts: pa.Array | None = None
        """The cells in Arrow, with null for those that it cannot hold as text. None for a short column."""
        self.kind: type | None = None
        """The cells' one type, if `texts` has them all."""
        if isinstance(cells, pa.Array):
            self.texts, self.kind = cells, kind or str
            return
        if len(cells) >= _WORTH_ARROW:
            self.texts = _texts(cells)
            if not self.texts.null_count and (kind or len(set(map(type, cells))) == 1):
                self.kind = type(cells[0])
                return
        self.cells = cells

    @cached_property
    def cells(self) -> Sequence[Any]:
        return self._values(self.texts)

    @classmethod
    def joined(cls, columns: Sequence["Column"]) -> "Column":
        if len(columns) == 1:
            return columns[0]
        if (kind := columns[0].kind) and all(each.kind is kind for each in columns):
            return cls(pa.concat_arrays([each.texts for each in columns]), kind)
        return cls(list(chain.from_iterable(each.cells for each in columns)))

    def __len__(self) -> int:
        return len(self.cells if self.texts is None else self.texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.texts, self.kind) if self.kind else (self.cells,)

    def picked(self, rows: Sequence[int]) -> "Column":
        if self.texts is None or not self.kind:
            return Column(list(map(self.cells.__getitem__, rows)))
        return Column(self.texts.take(pa.array(rows, pa.int32())), self.kind)

    def distinct(self) -> tuple[list[Any], pa.Array] | None:
        """Gives the distinct cells, and each row's place among them. None unless all are of one kind.

        The JSON number 1.250 equals the text "1.250", and is read differently.
        """
        if self.texts is None or not self.kind:
            return None
        coded = self.texts.dictionary_encode()
        return self._values(coded.dictionary), coded.indices

    def _values(self, texts: pa.Array) -> list[Any]:
        values: list[Any] = texts.to_pylist()
        return list(map(self.kind, values)) if self.kind and self.kind is not str else values

    def has_blank(self) -> bool:
        texts = self.texts
        if texts is None or texts.null_count:
            return any(map(is_blank, self.cells))
        least, most = pc.min_max(texts).as_py().values()
        is_all_visible = least >= "!" and most < "\x7f"  # as to how each starts
        return not is_all_visible and any(map(is_blank, texts.unique().to_pylist()))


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
    if len(columns) == 1 and (coded := columns[0].distinct()):
        return Answers(list(map(rule, coded[0])), coded[1])
    keys = list(zip(*map(_keys, columns), strict=True))
    rows = dict(zip(keys, count()))
    distinct = list(map(rule, *(map(column.cells.__getitem__, rows.values()) for column in columns)))
    return Answers(distinct, list(map(dict(zip(rows, count())).__getitem__, keys)))


def _keys(column: Column) -> Sequence[Hashable]:
    if set(map(type, column.cells)) <= {str, type(None)}:
        return column.cells
    keys: list[Any] = [(type(cell), cell if isinstance(cell, str) else repr(cell)) for cell in column.cells]
    return keys
