"""From JSON to raw records: one at a time, or many as blocks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, repeat
from operator import is_
from typing import Any, TypeVar

import msgspec
import pyarrow as pa

from bunkerflow.contract import jsontext
from bunkerflow.contract.problems import Problem
from ingestion.pipeline.columns import Column
from ingestion.pipeline.records import MAX_RECORD_BYTES, Block, Places, RawRecord, size_problem
from ingestion.values.dialect import Dialect
from ingestion.values.text import name_key

_MOST_NAMES = 200
_SHAPES_TRIED = 3

Key = TypeVar("Key")


def raw_record(source: str, document: jsontext.Document, origin: str, **known: Any) -> RawRecord:
    """Gives the record in a parsed JSON value, which may be anything."""
    if document.flaw:
        return RawRecord(source, None, document.raw, origin, problems=[document.flaw], **known)
    if not isinstance(document.value, dict):
        problem = Problem("", "invalid_record", "A record must be a JSON object.")
        return RawRecord(source, None, document.raw, origin, problems=[problem], **known)
    return RawRecord(source, document.value, document.raw, origin, **known)


def parse_record(source: str, raw: bytes, origin: str, **known: Any) -> RawRecord:
    """Gives the record in some bytes that should be one JSON object, and may be anything."""
    if problem := size_problem(raw):
        return RawRecord(source, None, raw, origin, problems=[problem], **known)
    try:
        return raw_record(source, jsontext.parse(raw), origin, **known)
    except jsontext.JsonError as error:
        return RawRecord(source, None, raw, origin, problems=[error.problem], **known)


def parse_records(
    source: str, raws: Sequence[bytes], places: Places, dialect: Dialect | None = None
) -> Iterator[RawRecord | Block]:
    """Yields what `parse_record` gives for each, in order. Flat ones with the usual names come as blocks."""

    def single(row: int) -> RawRecord:
        return parse_record(source, raws[row], places.origin(row), offset=places.offset(row), dialect=dialect)

    shapes = [_shape_of(single(row).fields) for row in range(0, len(raws), 1 + len(raws) // _SHAPES_TRIED)]
    shape = max(filter(None, shapes), key=shapes.count, default=None)
    rows = shape.rows(raws) if shape else [None] * len(raws)
    for is_odd, part in runs(map(is_, rows, repeat(None))):
        if shape and not is_odd and (columns := shape.columns(rows[part])):
            yield Block(source, columns, pa.array(raws[part], pa.binary()), places.part(part), dialect)
        else:
            yield from map(single, range(part.start, part.stop))


def runs(keys: Iterable[Key]) -> Iterator[tuple[Key, slice]]:
    """Yields each run of equal keys, with its place."""
    start = 0
    for key, run in groupby(keys):
        yield key, slice(start, start := start + len(list(run)))


class _Shape:
    """Reads the JSON objects that have certain names, with text under some and a number or null under the others."""

    def __init__(self, holds_text: dict[str, bool]) -> None:
        self._holds_text = holds_text
        members = [(f"member{at}", str if is_text else msgspec.Raw) for at, is_text in enumerate(holds_text.values())]
        names = {member: name for (member, _), name in zip(members, holds_text, strict=True)}
        self._decode = msgspec.json.Decoder(msgspec.defstruct("Shape", members, rename=names, gc=False)).decode
        self._quotes = 2 * (len(holds_text) + sum(holds_text.values()))

    def rows(self, raws: Sequence[bytes]) -> list[Any]:
        """Gives each record's values, or None for one that is any other JSON."""
        return self._all(raws) or [row for raw in raws for row in self._all([raw]) or [None]]

    def _all(self, raws: Sequence[bytes]) -> list[Any]:
        """Gives nothing unless all fit. The count of quotes proves that none has a further name, or one twice."""
        if b"".join(raws).count(b'"') == self._quotes * len(raws) and max(map(len, raws)) <= MAX_RECORD_BYTES:
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                return list(map(msgspec.structs.astuple, map(self._decode, raws)))
        return []

    def columns(self, rows: Sequence[Any]) -> dict[str, Column] | None:
        columns: dict[str, Sequence[Any]] = dict(zip(self._holds_text, zip(*rows, strict=True), strict=True))
        for name in (name for name, is_text in self._holds_text.items() if not is_text):
            columns[name] = cells = list(map(jsontext.Number, map(bytes.decode, map(bytes, columns[name]))))
            if max(cells) >= ":":  # not all start as a number does
                if any(cell[0] in "[{" for cell in cells):
                    return None
                columns[name] = [cell if cell < ":" else msgspec.json.decode(str(cell)) for cell in cells]
        return {name: Column(cells, str if self._holds_text[name] else None) for name, cells in columns.items()}


def _shape_of(fields: dict[str, Any] | None) -> _Shape | None:
    if not fields or len(fields) > _MOST_NAMES or any(isinstance(value, dict | list) for value in fields.values()):
        return None
    return _shape(tuple((name, type(value) is str) for name, value in fields.items()))


@lru_cache(maxsize=16)
def _shape(holds_text: tuple[tuple[str, bool], ...]) -> _Shape | None:
    """Of two spellings of one name, the first in each record wins. A shape would not know which that is."""
    if len({name_key(name) for name, _ in holds_text}) < len(holds_text):
        return None
    try:
        return _Shape(dict(holds_text))
    except ValueError:  # a name that the library cannot look for
        return None
