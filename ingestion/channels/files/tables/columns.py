"""A table's columns, with some of their values: what a mapping is chosen from, and what it then holds for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import islice, takewhile
from typing import Any

from bunkerflow.contract.problems import Problem, quote
from ingestion.channels.files.reading import Columns, FileRefused, Reading
from ingestion.channels.files.tables import signs
from ingestion.channels.files.tables.header import Header, labels, require_known_fields
from ingestion.channels.files.tables.layout import Layout
from ingestion.channels.files.tables.sheet import BrokenRow, Row
from ingestion.channels.files.tables.stacked_header import stacked
from ingestion.config.source import Source
from ingestion.values import names
from ingestion.values.text import is_blank, name_key

_SAMPLED_ROWS = 300
_FEWEST_TITLES = 2
_MOST_NAMES = 1000
_MOST_NAMED = 10


def meet(reading: Reading, columns: Callable[[], Columns]) -> None:
    """Notes a table of the file. Raises `FileRefused` unless it has the columns that its mapping was saved for."""
    reading.tables.append(columns)
    if reading.mapping and (found := columns()) and not any(is_same(found, each) for each in reading.mapping.headers):
        saved = min(reading.mapping.headers, key=lambda each: len(_keys(each).keys() ^ _keys(found).keys()))
        raise _changed(reading.source_name, _keys(saved), _keys(found))


def meet_objects(reading: Reading, sample: Sequence[Mapping[str, Any] | None]) -> None:
    """The same for the first records of JSON."""
    meet(reading, lambda: _of_objects(sample))
    require_known_fields(sample, reading.source)


def is_same(one: Iterable[str], other: Iterable[str]) -> bool:
    """The order of the columns does not count, nor the case or the punctuation of their names."""
    return _keys(one).keys() == _keys(other).keys()


def of_table(layout: Layout, source: Source) -> Columns:
    """A header whose names say too little is known by its shape. A table without a header has no columns."""
    with closing(layout.sheet.rows()) as rows:
        first = list(islice(rows, layout.header_rows.stop + _SAMPLED_ROWS))
    header, start = layout.header, layout.header_rows.stop - 1
    if header.missing:
        header, start = _by_shape(first, source) or (header, start)
        if signs.could_be_trade(header.titles):  # taken for a header, the first trade would be lost
            return {}
    body = [row for row in first[start:] if not isinstance(row, BrokenRow)]
    body = list(filter(signs.could_be_trade, body)) or body
    return {
        _selectable(label): [row[index] for row in body if index < len(row) and not is_blank(row[index])]
        for index, label in enumerate(labels(header.titles))
        if label
    }


def _of_objects(sample: Iterable[Mapping[str, Any] | None]) -> Columns:
    """JSON has no header. Its columns are what its first records have."""
    found: Columns = {}
    for place, value in (leaf for fields in sample for leaf in names.leaves(fields or {})):
        name = names.selector(place) if len(place) > 1 else _selectable(str(place[0]))
        if name and len(found) < _MOST_NAMES:
            found.setdefault(name, []).extend([] if is_blank(value) else [value])
    return {name: [each if isinstance(each, str) else str(each) for each in values] for name, values in found.items()}


def _by_shape(rows: Sequence[Row], source: Source) -> tuple[Header, int] | None:
    """The fullest row of words above the first trade, with the row beside it if that names further columns."""
    above = list(takewhile(lambda row: not signs.could_be_trade(row), rows))
    worded = {
        place: filled
        for place, row in enumerate(above)
        if len(filled := {index for index, cell in enumerate(row) if any(map(str.isalpha, cell))}) >= _FEWEST_TITLES
    }
    if not worded:
        return None
    # Without a trade to stop at, the rows below a header have as many words as it has.
    best = max(worded, key=lambda place: (len(worded[place]), place if len(above) < len(rows) else -place))
    for upper in (best - 1, best):
        if {upper, upper + 1} <= worded.keys() and worded[upper] | worded[upper + 1] > worded[best]:
            return stacked(above[upper], above[upper + 1], source)[0], upper + 2
    return Header(above[best], source), best + 1


def _selectable(label: str) -> str:
    """Puts a name on one line, and keeps it from passing for a path. Neither changes what it matches."""
    label = label.lstrip("$") if names.is_path(label) else label
    return " ".join("".join(each if each.isprintable() else " " for each in label).split())


def _keys(columns: Iterable[str]) -> dict[str, str]:
    return {name_key(name): name for name in columns}


def _changed(source: str, saved: dict[str, str], found: dict[str, str]) -> FileRefused:
    new = [name for key, name in found.items() if key not in saved]
    gone = [name for key, name in saved.items() if key not in found]
    said = [
        f"{word}: {', '.join(map(quote, each[:_MOST_NAMED]))}{', …' * (len(each) > _MOST_NAMED)}."
        for word, each in {"New": new, "Gone": gone}.items()
        if each
    ]
    message = (
        f"The columns are not those that were mapped for {source}. {' '.join(said)} "
        "Upload the file in the console, and confirm which column is which."
    )
    return FileRefused("columns_changed", message, [Problem("", "columns_changed", each) for each in said])
